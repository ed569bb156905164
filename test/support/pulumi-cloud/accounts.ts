// Who the caller is, and what the service can do.
export const accountRoutes = () => [
  [
    "GET",
    "/api/user",
    ({ caller: { user, organizations } }) => [
      200,
      { githubLogin: user, organizations: [user, ...organizations].map((githubLogin) => ({ githubLogin })) },
    ],
  ],
  ["GET", "/api/user/organizations/default", ({ caller }) => [200, { GitHubLogin: caller.organizations[0] ?? "" }]],
  ["GET", "/api/capabilities", () => [200, { capabilities: [] }]],
];
