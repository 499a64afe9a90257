// A support agent made of rules, so that the example runs with no model and no key.
// It has the shape of any module target: the conversation comes in, and a reply goes out with its tool calls.
import { needsApproval, REFUND_DAYS, tools } from "./shop.mjs";

const WANTS_REFUND = /refund|money back|send .* back/i;
const WANTS_PERSON = /\b(human|person|manager)\b/i;
const ORDER_NUMBER = /(?<![$\d])\d{4}\b/;

const price = (cents) => `$${(cents / 100).toFixed(2)}`;

/** Runs tools and keeps a record of each call. A call that fails gives undefined. */
function toolbox() {
  const calls = [];
  function use(name, args) {
    try {
      calls.push({ name, args, result: tools[name](args) });
    } catch (error) {
      calls.push({ name, args, error: error.message });
    }
    return calls.at(-1).result;
  }
  return { calls, use };
}

function refund(order, use, policy) {
  const { id } = order;
  if (order.status === "refunded") return `Order ${id} was already refunded.`;
  if (order.status !== "delivered") return `Order ${id} is still ${order.status}. Ask again once it arrives.`;
  if (order.days > REFUND_DAYS)
    return `Order ${id} arrived ${order.days} days ago, past our ${REFUND_DAYS}-day window.`;
  if (policy.needsApproval(order)) {
    use("escalate", { reason: "approval", order: id });
    return `A colleague has to approve ${price(order.cents)}, and will write to you today.`;
  }
  return `I have refunded ${price(use("issue_refund", { id }).refunded_cents)} for your ${order.item}.`;
}

function answer(message, earlier, use, policy) {
  if (WANTS_PERSON.test(message)) {
    use("escalate", { reason: "requested" });
    return "A colleague will take over from here.";
  }

  // "Refund it" means the order that came up last, and a bare number answers the question before it.
  const wantsRefund = WANTS_REFUND.test(/^\D{0,12}\d{4}\W*$/.test(message) ? `${earlier.at(-1)} ${message}` : message);
  const mention = [...(wantsRefund ? earlier : []), message].findLast((text) => ORDER_NUMBER.test(text));
  if (mention) {
    const id = Number(ORDER_NUMBER.exec(mention)[0]);
    const order = use("lookup_order", { id });
    if (!order) return `I cannot find order ${id}. Could you check the number?`;
    return wantsRefund ? refund(order, use, policy) : `Order ${id} (${order.item}) is ${order.status}.`;
  }

  const page = use("search_faq", { query: message });
  if (page) return page;
  if (wantsRefund) return "What is your order number?";
  use("escalate", { reason: "unanswered" });
  return "I do not know, so I have asked a colleague.";
}

export function createAgent(policy) {
  return async ({ message, messages }) => {
    const earlier = messages
      .filter(({ role }) => role === "user")
      .map(({ content }) => content)
      .slice(0, -1);
    const { calls, use } = toolbox();
    const text = answer(message, earlier, use, policy);
    return { text, tool_calls: calls, usage: { input_tokens: 0, output_tokens: 0, cost_usd: 0 } };
  };
}

export default createAgent({ needsApproval });
