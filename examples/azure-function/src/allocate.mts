// The budget allocation as an Azure Functions v4 handler. The app's settings name the model and hold its key.

import { type HttpRequest, type HttpResponseInit, type InvocationContext, app } from "@azure/functions";
import { Contract, ParamsError, ProviderError, RunError, stringify } from "outvet";

interface Allocation {
  weighted_categories: { name: string; weight: number }[];
  budget_allocation: { targets: Record<string, number | bigint> };
  budget_and_strategy: string;
}

// Loaded once for each instance, so that a mistake in the contract fails the start and not a request.
const contract = Contract.load<Allocation>(process.env.ALLOCATION_CONTRACT ?? "../budget/allocation.yaml");

function json(status: number, body: object): HttpResponseInit {
  return { status, headers: { "content-type": "application/json" }, body: stringify(body) };
}

/** Takes `{brief, budget_limit, start_date?, end_date?}`. */
export async function allocate(request: HttpRequest, context: InvocationContext): Promise<HttpResponseInit> {
  const body = (await request.json().catch(() => null)) as Record<string, unknown> | null;
  const { brief, ...params } = body ?? {};
  if (typeof brief !== "string") return json(400, { error: "send a JSON object with `brief` and `budget_limit`" });
  try {
    const { value } = await contract.run(brief, {
      params,
      // Azure's load balancer gives up on a request after 230 seconds.
      signal: AbortSignal.timeout(220_000),
      onAttempt: ({ report }, number) => context.log(`attempt ${number}: ${report.stage}`),
    });
    return json(200, value);
  } catch (error) {
    // A TypeError here is text in the request that is not well-formed.
    if (error instanceof ParamsError || error instanceof TypeError) return json(400, { error: error.message });
    context.error(error);
    if (error instanceof ProviderError) return json(502, { outcome: error.outcome });
    if (error instanceof RunError) {
      return json(422, { outcome: error.outcome, errors: error.attempts.at(-1)?.report.errors });
    }
    if (error instanceof Error && error.name === "TimeoutError") return json(504, { error: "the model took too long" });
    throw error;
  }
}

app.http("allocate", { methods: ["POST"], authLevel: "function", handler: allocate });
