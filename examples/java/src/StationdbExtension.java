import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** One stationdb for a test class, and a session that finds it clean in each test. */
final class StationdbExtension implements BeforeAllCallback, BeforeEachCallback, AfterAllCallback {
  private final String schemaFile;
  private Process server;
  CqlSession session;

  StationdbExtension(String schemaFile) {
    this.schemaFile = schemaFile;
  }

  @Override
  public void beforeAll(ExtensionContext context) throws IOException {
    server =
        new ProcessBuilder("stationdb", "serve", "--ephemeral", "--port", "0", "--init", schemaFile)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    var ready = Objects.requireNonNull(server.inputReader().readLine(), "stationdb did not start");
    var port = Integer.parseInt(ready.replaceAll(".*:(\\d+).*", "$1"));

    // By default the driver waits a second after each DDL statement, and two when it closes.
    var settings =
        DriverConfigLoader.programmaticBuilder()
            .withDuration(DefaultDriverOption.METADATA_SCHEMA_WINDOW, Duration.ZERO)
            .withInt(DefaultDriverOption.NETTY_IO_SHUTDOWN_QUIET_PERIOD, 0)
            .withInt(DefaultDriverOption.NETTY_ADMIN_SHUTDOWN_QUIET_PERIOD, 0)
            .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, Duration.ofSeconds(30));
    session =
        CqlSession.builder()
            .addContactPoint(new InetSocketAddress("127.0.0.1", port))
            .withLocalDatacenter("datacenter1")
            .withConfigLoader(settings.build())
            .build();
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    session.execute("STATIONDB RESET");
  }

  @Override
  public void afterAll(ExtensionContext context) {
    if (session != null) {
      session.close();
    }
    if (server != null) {
      server.destroy();
    }
  }
}
