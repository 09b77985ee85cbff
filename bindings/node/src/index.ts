// One CommonJS entry serves `import` too, so that a program has one copy of each class.

export { calibrate } from "./calibrate.js";
export { Contract } from "./contract.js";
export { BudgetError, ContractError, OutvetError, ParamsError, ProviderError, RuleError, RunError, UsageError } from "./errors.js";
export type * from "./extract-types.js";
export { stringify } from "./json.js";
export type { ScriptableOptions } from "./script.js";
export type * from "./types.js";
