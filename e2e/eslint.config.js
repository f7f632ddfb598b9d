// Paths start at the repository's root, where scripts/test runs ESLint: it sees nothing above that folder.

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const BROWSER = ["crates/hookstep-server/assets/**/*.js"];

export default [
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { ignores: BROWSER, languageOptions: { globals: globals.node } },
  { files: BROWSER, languageOptions: { globals: globals.browser } },
  // The sandbox calls this function.
  { files: ["**/transformations/*.js"], rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^transform$" }] } },
];
