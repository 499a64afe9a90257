// The same agent after a careless edit: it compares cents with dollars, so it escalates any refund over $2.
import { createAgent } from "./agent.mjs";
import { APPROVAL_DOLLARS } from "./shop.mjs";

export default createAgent({ needsApproval: (order) => order.cents > APPROVAL_DOLLARS });
