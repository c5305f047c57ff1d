package stationdb;

/** The server did not start, or refused a statement. */
public final class StationdbException extends RuntimeException {
  private static final long serialVersionUID = 1;

  StationdbException(String message) {
    super(message);
  }

  StationdbException(String message, Throwable cause) {
    super(message + ": " + cause, cause);
  }
}
