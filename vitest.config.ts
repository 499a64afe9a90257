import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,test,examples}/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    reporters: ["default", "./test/support/summary.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
