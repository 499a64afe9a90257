// Builds the package into dist/.
import { bundle } from "./bundle.mjs";

await bundle();
