import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/implementations/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }] },
  },
  { files: ["src/page/web/*.js"], languageOptions: { globals: globals.browser } },
];
