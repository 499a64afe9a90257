import type { Rate } from "./statistics.ts";
import type { Slot } from "./trial.ts";

/** A person's pass or fail for a stored trial. */
export interface Label extends Slot {
  readonly run: string;
  readonly passed: boolean;
}

/** One item's label beside the judge's verdict on it. */
export interface Verdicts {
  readonly item: string;
  readonly label: boolean;
  readonly judge: boolean;
  /** Where to find it, when it is a stored trial. */
  readonly trial?: Omit<Label, "passed">;
}

/** How often the judge agreed on the items with one label. */
export interface Accuracy extends Rate {
  readonly agreed: number;
  readonly items: number;
}

export interface Agreement {
  readonly judge: string;
  readonly items: number;
  /** Null when every label and verdict is the same. */
  readonly kappa: { readonly value: number; readonly low: number; readonly high: number } | null;
  /** Of the items labelled pass, and of those labelled fail. Null when there are none. */
  readonly tpr: Accuracy | null;
  readonly tnr: Accuracy | null;
  /** The judge is clearly better than chance, so a pass rate can be corrected for its mistakes. */
  readonly corrects: boolean;
  readonly disagreements: readonly Verdicts[];
  /** How many items were not compared, by the reason. */
  readonly left_out: Readonly<Record<string, number>>;
}

/** The judge and the rubrics of one run. */
export interface Grading {
  /** The fingerprint of the suite's judge, or empty when each rubric names its own. */
  readonly judge: string;
  readonly models: readonly string[];
  readonly rubrics: readonly string[];
  /** The fingerprints of the judged scenarios' checks, which stand in for a rubric that a gate kept from the judge. */
  readonly checks: readonly string[];
}

/** What `calibrate` leaves for later reports. */
export interface Calibration extends Pick<Agreement, "items" | "tpr" | "tnr" | "corrects"> {
  readonly grading: Grading;
}
