import type { CodeCatalogue } from "../../core/errors.js";

export const codes: CodeCatalogue = {
  "keycloak-credentials": {
    means: "Keycloak answers, but rejects the credentials that the state or the KEYCLOAK_* variables give.",
    remedy:
      "Set `UNWIND_KEYCLOAK_PASSWORD`, `_USER`, `_CLIENT_ID`, `_CLIENT_SECRET` or `_ACCESS_TOKEN`. They are tried when the saved ones fail, and saved to the state as secrets.",
  },
  "keycloak-path": {
    means: "Something answers at the provider's address, but no Keycloak with the login realm is under its base path.",
    remedy:
      "Correct the provider's `basePath`, or the route to Keycloak. Where no Keycloak is found at that address at all, `--force unreachable` forgets its resources.",
  },
  "keycloak-delete": {
    means: "Keycloak refused or failed to delete a realm, or the stack's own login.",
    remedy: "Fix the cause and run again. `--full-only` leaves every delete to Pulumi.",
  },
  "realm-protected": {
    means: "A realm has `terraformDeletionProtection`, so its provider would refuse to delete it.",
    remedy: "Set it to false in the program, and run `pulumi up`.",
  },
  "realm-renamed": {
    means: "No realm has the recorded name, but one with the recorded id exists.",
    remedy: "Rename it back, or delete it by hand.",
  },
  "realm-unproven": {
    means:
      "The realm of that name has another id than the state records. Or it is missing, and the address comes from `KEYCLOAK_URL`.",
    remedy: "Check that this is the right Keycloak. `--force unreachable` forgets the entries and touches no realm.",
  },
};
