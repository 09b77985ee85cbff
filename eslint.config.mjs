import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/target/", "**/dist/", "**/build/", ".venv/", ".cache/", "shared/", "compat/frozen/"]),
  js.configs.recommended,
  { files: ["crates/*/{playground,page}/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["crates/*/{playground,page}/*.ts"], extends: [ts.configs.recommended] },
  {
    files: ["{bindings,examples}/**/*.{ts,mts,cts}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
    },
  },
);
