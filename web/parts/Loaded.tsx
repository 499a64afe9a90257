import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Refusal } from "../api.ts";
import { Empty } from "./Empty.tsx";
import { Problem } from "./Problem.tsx";
import { SignIn } from "./SignIn.tsx";

interface Props<Data> {
  readonly query: UseQueryResult<Data>;
  readonly children: (data: Data) => ReactNode;
}

/** Draws a query's data, or says why there is none. Data that has gone stale stays, under the reason. */
export function Loaded<Data>({ query: { data, error }, children }: Props<Data>): ReactNode {
  if (error instanceof Refusal && error.status === 401) return <SignIn />;
  if (error instanceof Refusal && error.status === 404) {
    return (
      <Empty title="Not found">
        <Problem error={error} />
        <a href="#/">Go to the runs</a>
      </Empty>
    );
  }
  return (
    <>
      <Problem error={error} />
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div className="skeleton" role="status" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </>
  );
}
