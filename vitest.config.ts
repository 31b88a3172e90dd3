import { defineConfig } from "vitest/config";

const MINUTE_MS = 60_000;

/** Files that use the shared broker run one at a time, after the groups with a lower number. */
function withBroker(name: string, groupOrder: number, testTimeout: number) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup: ["test/services/kafka-setup.ts"],
      fileParallelism: false,
      sequence: { groupOrder },
      testTimeout,
      hookTimeout: 10 * MINUTE_MS,
      expect: { poll: { timeout: MINUTE_MS } },
    },
  };
}

/** `npm run test:quick` leaves out the unit tests that mock modules or mostly wait, and draws fewer inputs. */
const QUICK = {
  exclude: [
    "test/{bench,cli,project}/**",
    "test/**/{commands,examples,processes,public-api,reordered-commit,disk-faults}.test.ts",
  ],
  env: { CUPEL_SEEDS: "40", CUPEL_FUZZ_RUNS: "300" },
};

export default defineConfig(({ mode }) => ({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          // By default one core is left idle, which on two cores doubles the time.
          maxWorkers: "100%",
          include: ["test/**/*.test.ts"],
          exclude: ["test/{integration,shared,long}/**", ...(mode === "quick" ? QUICK.exclude : [])],
          env: mode === "quick" ? QUICK.env : {},
          // Loading the source anew for each file would take a third of the quick run.
          isolate: mode !== "quick",
          testTimeout: MINUTE_MS,
          hookTimeout: MINUTE_MS,
          expect: { poll: { timeout: MINUTE_MS / 2 } },
        },
      },
      withBroker("integration", 1, 5 * MINUTE_MS),
      {
        test: {
          name: "shared",
          include: ["test/shared/**/*.test.ts"],
          testTimeout: 5 * MINUTE_MS,
          hookTimeout: 10 * MINUTE_MS,
        },
      },
      withBroker("long", 2, 60 * MINUTE_MS),
    ],
  },
}));
