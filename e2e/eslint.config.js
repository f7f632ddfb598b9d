// Paths start at the repository's root, where scripts/test runs ESLint: it sees nothing above that folder.

import js from "@eslint/js";
import globals from "globals";

const BROWSER = ["crates/hookstep-server/assets/**/*.js"];

export default [
  js.configs.recommended,
  { ignores: BROWSER, languageOptions: { globals: globals.node } },
  { files: BROWSER, languageOptions: { globals: globals.browser } },
  // The sandbox calls this function.
  { files: ["**/transformations/*.js"], rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^transform$" }] } },
];
