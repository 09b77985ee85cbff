import { guarded } from "./errors.js";
import type { CalibrateOptions, Calibration } from "./extract-types.js";
import { pathOf } from "./extract.js";
import { parse, stringify } from "./json.js";
import { native } from "./native.js";
import { verify } from "./options.js";

/** Sets the threshold at which, with 95% confidence, at most `maxError` of the folder's accepted fields are wrong. */
export function calibrate(folder: string | URL, options: CalibrateOptions = {}): Calibration {
  verify(options, { maxError: "number", labels: "object" });
  const { maxError = 0.02, labels } = options;
  const request = stringify({ folder: pathOf(folder, "the folder"), max_error: maxError, labels });
  return parse(guarded(() => native.calibrate(request)));
}
