import { Component, type ReactNode } from "react";
import { Problem } from "../parts/Problem.tsx";

interface State {
  readonly error?: Error;
}

/** A view that cannot be drawn says so, and leaves the rest of the page working. */
export class Boundary extends Component<{ readonly children: ReactNode }, State> {
  override state: State = {};

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? <Problem error={this.state.error} /> : this.props.children;
  }
}
