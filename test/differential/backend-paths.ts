/** Odd ways to name the place of the state: as the backend's URL spells it, and as it is stored. */
export const BACKEND_PATHS = {
  space: { spelled: "my state", stored: "my state" },
  escaped: { spelled: "my%20state", stored: "my state" },
  unicode: { spelled: "état+1", stored: "état+1" },
  trailingSlash: { spelled: "team/state/", stored: "team/state" },
  query: { spelled: "state", stored: "state", query: "no_tmp_dir=true" },
};
