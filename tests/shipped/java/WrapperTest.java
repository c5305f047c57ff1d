package readings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DriverException;
import com.datastax.oss.driver.api.core.DriverTimeoutException;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import stationdb.Stationdb;
import stationdb.StationdbExtension;

/** Runs beside examples/java, where the jar is installed. */
class WrapperTest {
  private static final String INSERT =
      "INSERT INTO bowls.device_events (device_id, event_ts) VALUES ('%s', 0)";
  private static final String DEVICES = "SELECT device_id FROM bowls.device_events";
  private static final String NOW = "SELECT currentTimestamp() FROM system.local";

  @RegisterExtension
  static StationdbExtension server = new StationdbExtension("../schema.cql").flags("--memory=64M");

  private CqlSession session;

  @BeforeAll
  static void seed() {
    server.execute(INSERT.formatted("seed"));
  }

  @BeforeEach
  void connect() {
    var settings =
        DriverConfigLoader.programmaticBuilder()
            .withBoolean(DefaultDriverOption.METADATA_SCHEMA_ENABLED, false)
            .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, Duration.ofSeconds(30));
    session =
        CqlSession.builder()
            .addContactPoint(server.address())
            .withLocalDatacenter("datacenter1")
            .withConfigLoader(settings.build())
            .build();
  }

  @AfterEach
  void disconnect() {
    session.forceCloseAsync();
  }

  private List<Object> column(String statement) {
    return session.execute(statement).map(row -> row.getObject(0)).all();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false, true})
  void testFindsTheSeedWhateverTheLastOneDid(boolean isDown) {
    assertThat(column("SELECT kind FROM system_views.stationdb_statements")).isEmpty();
    assertThat(column(DEVICES)).containsExactly("seed");
    server.execute(INSERT.formatted("more"));
    server.execute("CREATE TABLE bowls.notes (id int PRIMARY KEY)");
    if (isDown) {
      server.downFor(Duration.ofHours(1));
    } else {
      server.fail("ALL WITH DISCONNECT");
    }
    assertThatThrownBy(() -> column(DEVICES)).isInstanceOf(DriverException.class);
  }

  @Test
  void theClock() throws InterruptedException {
    server.freezeClock();
    server.setClock(Instant.parse("2030-01-01T10:00:00.250Z"));
    server.advanceClock(Duration.ofDays(40).plusMillis(1));
    var later = Instant.parse("2030-02-10T10:00:00.251Z");
    assertThat(column(NOW)).containsExactly(later);
    server.resumeClock();
    Thread.sleep(10);
    assertThat((Instant) column(NOW).get(0)).isAfter(later);
  }

  @Test
  void theOtherControls() {
    server.delay("ALL READS BY 1h");
    var impatient = SimpleStatement.newInstance(DEVICES).setTimeout(Duration.ofMillis(50));
    assertThatThrownBy(() -> session.execute(impatient)).isInstanceOf(DriverTimeoutException.class);
    server.clearFaults();
    server.forgetPrepared();
    server.reset();
    assertThat(column(DEVICES)).isEmpty();
  }

  @Test
  void migrationsComeFromJarOnTheClassPath(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("a b.jar");
    try (var jar = FileSystems.newFileSystem(file, Map.of("create", "true"))) {
      Path migrations = Files.createDirectories(jar.getPath("db/cql"));
      Files.copy(Path.of("../schema.cql"), migrations.resolve("V2__tables.cql"));
      Files.writeString(
          migrations.resolve("V10__more.cql"), "ALTER TABLE bowls.device_events ADD note text");
    }

    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (var loader = new URLClassLoader(new URL[] {file.toUri().toURL()});
        var plain = new Stationdb("classpath:/db/cql")) {
      Thread.currentThread().setContextClassLoader(loader);
      plain.start().execute("SELECT note FROM bowls.device_events");
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  @Test
  void errorsNameTheirCause() {
    assertThatThrownBy(() -> server.execute("SELECT \"größe\" FROM system.local"))
        .hasMessageContaining("größe");
    assertThatThrownBy(new Stationdb("a b.cql")::start).hasMessageContaining("a b.cql");
    assertThatThrownBy(new Stationdb("classpath:absent")::start).hasMessageContaining("class path");
    assertThatThrownBy(new Stationdb().binary(Path.of("absent"))::start)
        .hasMessageContaining("absent");
    assertThatThrownBy(new Stationdb()::rollback).hasMessageContaining("not running");
    assertThat(server.log()).contains("64");
  }

  @Test
  void anotherSystemIsToldSo() {
    String usual = System.setProperty("os.name", "Mac OS X");
    try {
      assertThatThrownBy(new Stationdb()::start).hasMessageContainingAll("only on Linux", "Mac");
    } finally {
      System.setProperty("os.name", usual);
    }
  }
}
