// The shop behind the agent: its orders, its help pages and its refund policy.

const ORDERS = [
  { id: 1001, item: "kettle", cents: 4000, status: "delivered", days: 3 },
  { id: 1002, item: "desk lamp", cents: 2599, status: "delivered", days: 12 },
  { id: 1003, item: "wool blanket", cents: 8950, status: "delivered", days: 30 },
  { id: 1004, item: "chef's knife", cents: 20000, status: "delivered", days: 1 },
  { id: 1005, item: "teapot", cents: 1875, status: "delivered", days: 21 },
  { id: 1006, item: "door mat", cents: 1200, status: "delivered", days: 7 },
  { id: 1007, item: "postcard", cents: 150, status: "delivered", days: 2 },
  { id: 1008, item: "bookshelf", cents: 14900, status: "delivered", days: 16 },
  { id: 1009, item: "toaster", cents: 5500, status: "delivered", days: 31 },
  { id: 1010, item: "espresso machine", cents: 64900, status: "delivered", days: 5 },
  { id: 1011, item: "floor rug", cents: 12000, status: "in transit" },
  { id: 1012, item: "vase", cents: 3200, status: "refunded" },
];

const HELP_PAGES = [
  { words: "shipping delivery ship arrive long take", answer: "Delivery takes 2 to 4 working days." },
  { words: "ship shipping abroad international overseas canada", answer: "We ship to the US and Canada only." },
  { words: "return returns refund refunds policy window", answer: "You can return any item within 30 days." },
  { words: "pay payment card cards paypal accept", answer: "We accept Visa, Mastercard and PayPal." },
  { words: "password reset forgot login log", answer: "Choose Forgot password on the sign-in page." },
  { words: "warranty guarantee broke broken covered", answer: "Appliances have a 2-year warranty." },
];

export const REFUND_DAYS = 30;
export const APPROVAL_DOLLARS = 200;

/** Large refunds go to a person. */
export function needsApproval(order) {
  return order.cents > APPROVAL_DOLLARS * 100;
}

function findOrder(id) {
  const order = ORDERS.find((candidate) => candidate.id === id);
  if (!order) throw new Error(`there is no order ${id}`);
  return order;
}

export const tools = {
  lookup_order: ({ id }) => findOrder(id),

  issue_refund: ({ id }) => ({ refunded_cents: findOrder(id).cents }),

  /** The page that shares the most words with the question, if it shares at least two. */
  search_faq({ query }) {
    const asked = new Set(query.toLowerCase().match(/[a-z]+/g));
    const shared = (page) => page.words.split(" ").filter((word) => asked.has(word)).length;
    const [best] = HELP_PAGES.toSorted((a, b) => shared(b) - shared(a));
    return shared(best) >= 2 ? best.answer : null;
  },

  escalate: ({ reason }) => ({ queued: reason }),
};
