// Writes the files that derive from the declarations of the settings.
import { readFileSync, writeFileSync } from "node:fs";
import { editorSchema } from "../dist/flow/topology/editor-schema.js";
import { withReference } from "../dist/flow/topology/reference.js";

writeFileSync("schema/topology.schema.json", editorSchema());
writeFileSync("docs/topology.md", withReference(readFileSync("docs/topology.md", "utf8")));
