import type { ReactNode } from "react";
import { Dialog } from "../parts/Dialog.tsx";

const GROUPS = {
  Anywhere: { h: "All runs", n: "Start a run", t: "Light or dark", "?": "This sheet" },
  "In a list": { "j k": "Next or previous row", Enter: "Open it", "/": "Search", "[ ]": "Previous or next page" },
  "In a trial": {
    "j k": "Next or previous scenario",
    "[ ]": "Previous or next repeat",
    m: "Markdown or exact text",
    u: "Up to the run",
  },
  Labelling: { p: "Pass", f: "Fail", z: "Take the last label back" },
};

export function Shortcuts({ onClose }: { readonly onClose: () => void }): ReactNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <div className="shortcuts">
        {Object.entries(GROUPS).map(([title, keys]) => (
          <section key={title}>
            <h3>{title}</h3>
            <dl>
              {Object.entries(keys).map(([names, action]) => (
                <div key={names}>
                  <dt>{action}</dt>
                  <dd>
                    {names.split(" ").map((name) => (
                      <kbd key={name}>{name}</kbd>
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </Dialog>
  );
}
