package stationdb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A server that stands in for Cassandra in tests. It is on a free port, keeps its data in memory,
 * and ends with the JVM. For JUnit, see {@link StationdbExtension}.
 */
public class Stationdb implements AutoCloseable {
  private static final Pattern READY_LINE = Pattern.compile(" on \\[?(\\S+?)]?:(\\d+)");

  private final List<String> init;
  private final List<String> flags = new ArrayList<>();
  private Path binary;
  private Path log;
  private Process process;
  private InetSocketAddress address;

  /** Takes CQL files or folders of migrations, as paths or as "classpath:NAME". */
  public Stationdb(String... init) {
    this.init = List.of(init);
  }

  /** Adds flags for {@code stationdb serve}. */
  public Stationdb flags(String... more) {
    flags.addAll(List.of(more));
    return this;
  }

  /** Runs that binary, in place of the one in this jar. */
  public Stationdb binary(Path path) {
    binary = path;
    return this;
  }

  /** Returns once the server takes queries. Does nothing if it runs already. */
  public synchronized Stationdb start() {
    try {
      if (address == null) {
        launch();
      }
      return this;
    } catch (IOException cause) {
      throw new StationdbException("stationdb did not start", cause);
    } finally {
      if (address == null) {
        stop();
      }
    }
  }

  private List<String> command() throws IOException {
    List<String> command = new ArrayList<>();
    command.add((binary != null ? binary : Resources.binary()).toString());
    command.addAll(List.of("serve", "--ephemeral", "--port=0", "--stop-with-stdin"));
    for (String path : init) {
      command.add("--init=" + Resources.locate(path));
    }
    command.addAll(flags);
    return command;
  }

  private void launch() throws IOException {
    var builder = new ProcessBuilder(command());
    // Variables that are meant for the application, or for a real server, must not reach ours.
    builder.environment().keySet().removeIf(name -> name.matches("(STATIONDB|CASSANDRA)_.*"));
    log = Resources.temporary(Files.createTempFile("stationdb", ".log"));
    process = builder.redirectError(log.toFile()).start();

    String line =
        new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8)).readLine();
    Matcher ready = READY_LINE.matcher(line == null ? "" : line);
    if (!ready.find()) {
      throw new StationdbException("stationdb did not start:\n" + log());
    }
    address = new InetSocketAddress(ready.group(1), Integer.parseInt(ready.group(2)));
  }

  /** Ends the server, and its data with it. */
  public synchronized void stop() {
    if (process != null) {
      process.destroyForcibly().onExit().join();
    }
    process = null;
    address = null;
  }

  @Override
  public void close() {
    stop();
  }

  /** For the driver's {@code addContactPoint}. */
  public synchronized InetSocketAddress address() {
    if (address == null) {
      throw new StationdbException("stationdb is not running");
    }
    return address;
  }

  /** The address that the server listens on. */
  public String host() {
    return address().getHostString();
  }

  /** The port that the server took. */
  public int port() {
    return address().getPort();
  }

  /** What the server has logged. */
  public synchronized String log() {
    try {
      return log == null ? "" : new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException cause) {
      throw new StationdbException("reading stationdb's log", cause);
    }
  }

  /** Runs one statement on a connection of its own. To read rows, use a driver. */
  public void execute(String statement) {
    Control.execute(host(), port(), statement);
  }

  /** Remembers the rows, the schema, the clock and the faults. */
  public void savepoint() {
    execute("STATIONDB SAVEPOINT");
  }

  /** Returns to the savepoint. */
  public void rollback() {
    execute("STATIONDB ROLLBACK");
  }

  /** Empties every table, clears the faults, and puts the clock back. */
  public void reset() {
    execute("STATIONDB RESET");
  }

  /** Moves the server's clock ahead. */
  public void advanceClock(Duration duration) {
    execute("STATIONDB CLOCK ADVANCE " + duration.toMillis() + "ms");
  }

  /** Moves the server's clock to that time. */
  public void setClock(Instant time) {
    execute("STATIONDB CLOCK SET " + time.toEpochMilli());
  }

  /** Stops the server's clock. */
  public void freezeClock() {
    execute("STATIONDB CLOCK FREEZE");
  }

  /** Lets the server's clock run on. */
  public void resumeClock() {
    execute("STATIONDB CLOCK RESUME");
  }

  /** Takes a rule such as "NEXT 1 WITH WRITE_TIMEOUT". */
  public void fail(String rule) {
    execute("STATIONDB FAIL " + rule);
  }

  /** Takes a rule such as "ALL READS BY 300ms". */
  public void delay(String rule) {
    execute("STATIONDB DELAY " + rule);
  }

  /** Closes the drivers' connections, and takes no new ones for that long. */
  public void downFor(Duration duration) {
    execute("STATIONDB DOWN FOR " + duration.toMillis() + "ms");
  }

  /** Makes drivers prepare their statements again. */
  public void forgetPrepared() {
    execute("STATIONDB FORGET PREPARED");
  }

  /** Ends all failures, delays and outages. */
  public void clearFaults() {
    execute("STATIONDB CLEAR FAULTS");
  }
}
