package support;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DriverException;
import java.io.IOException;

/** The programs' side of the restart that test_programs.py describes. */
public final class Restart {
  private Restart() {}

  /** Asks for a restart, and returns once the session has reconnected by itself. */
  public static void await(CqlSession session) throws IOException, InterruptedException {
    System.out.println("restart");
    System.in.read();
    while (true) {
      try {
        session.execute("SELECT key FROM system.local");
        return;
      } catch (DriverException stillDown) {
        Thread.sleep(100);
      }
    }
  }
}
