import { z } from "zod";
import { isRow, type Row, type Value } from "../../values/value.js";

const rows = z.array(z.custom<Row>(isRow, "Expected a row: a map of columns"));

const message = z.strictObject({
  key: z.custom<Value>().optional().describe("Text is sent as it is, anything else as JSON."),
  value: z.custom<Value>((value) => value !== undefined, "Give a `value`, or null").describe("Null is a tombstone."),
  headers: z.record(z.string(), z.string()).optional().describe("The message's headers."),
  at: z.string().optional().describe("The message's timestamp. By default the step's."),
});

const sendStep = z.strictObject({
  send: z.string().describe("The flow that gets the input."),
  source: z.string().optional().describe("The source's name, if the flow has several."),
  rows: rows.optional().describe("For files, one load. For a topic, a message without a key for each."),
  messages: z.array(message).optional().describe("For a topic, or a dump of one."),
  text: z.string().optional().describe("A file's contents. For a topic, a message for each line."),
  file: z.string().optional().meta({ description: "A file with such contents, relative to the test.", path: true }),
  name: z.string().min(1).optional().describe("The name that the load's file gets."),
  at: z.string().optional().describe("When it is received. By default a day after the step before, from 2024-01-01."),
  stops_with: z.string().min(1).optional().describe("The flow must stop, with this text in its message."),
});

const expectStep = z.strictObject({
  expect: z.string().describe("The table, as `FLOW.LAYER`, or the name of a step's table."),
  current: z.boolean().default(false).describe("Only rows that are latest and not deleted."),
  as_of: z.string().optional().describe("Only the versions valid at this time or sequence value."),
  key: z.string().optional().describe("Only this key."),
  rows: rows.describe("All those rows, in any order. Only the columns that they name are compared."),
});

const runStepsStep = z.strictObject({
  run_steps: z
    .strictObject({
      program: z.string().optional().describe("Needed if the topology has several."),
      product: z.string().optional().describe("Only this product's steps."),
      period: z.union([z.int(), z.string()]).optional().describe("A year and a month, such as 202412."),
    })
    .describe("Runs the topology's `steps`."),
  stops_with: z.string().min(1).optional().describe("A step must fail, with this text in its message."),
});

const queryStep = z.strictObject({
  query: z.string().min(1).describe("SQL, as for `cupel query`."),
  rows: rows.describe("All its rows, in any order. Only the columns that they name are compared."),
});

export const testFileSettings = z.strictObject({
  tests: z
    .array(
      z.strictObject({
        name: z.string().min(1).describe("The behaviour that the test shows."),
        steps: z
          .array(z.union([sendStep, expectStep, runStepsStep, queryStep]))
          .refine(
            (steps) => steps.some((step) => "expect" in step || "query" in step || step.stops_with !== undefined),
            "This test checks nothing. Add an `expect` step",
          )
          .describe("Input and expectations, in order."),
      }),
    )
    .min(1)
    .describe("Each test starts with empty tables."),
});

export type SendStep = z.output<typeof sendStep>;
export type ExpectStep = z.output<typeof expectStep>;
export type RunStepsStep = z.output<typeof runStepsStep>;
export type TestCase = z.output<typeof testFileSettings>["tests"][number];
