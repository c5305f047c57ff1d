/** The server did not start, or refused a statement. */
export class StationdbError extends Error {
  override name = "StationdbError";
}
