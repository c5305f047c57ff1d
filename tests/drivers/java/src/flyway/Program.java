package flyway;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.flywaydb.core.Flyway;

/** Schema migrations through Flyway and the JDBC wrapper. test_programs.py runs it. */
public final class Program {
  private static Flyway flyway(String url, String keyspace, String target) {
    return Flyway.configure()
        .dataSource(url, null, null)
        .defaultSchema(keyspace)
        .locations("filesystem:java/migrations")
        .sqlMigrationSuffixes(".cql")
        .target(target)
        .cleanDisabled(false)
        .load();
  }

  private static void checkStation(String url) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SELECT * FROM stations WHERE owner = 'north'")) {
      assertThat(rows.next()).isTrue();
      assertThat(rows.getString("id")).isEqualTo("CS-1");
      assertThat(rows.getInt("bays")).isEqualTo(4);
    }
  }

  /** Takes the host, the port and a keyspace that exists. */
  public static void main(String[] arguments) throws SQLException {
    String keyspace = arguments[2];
    String url =
        "jdbc:cassandra://%s:%s/%s?localdatacenter=datacenter1&requesttimeout=60000"
            .formatted(arguments[0], arguments[1], keyspace);

    assertThat(flyway(url, keyspace, "1").migrate().migrationsExecuted).isEqualTo(1);
    Flyway latest = flyway(url, keyspace, "latest");
    assertThat(latest.migrate().migrationsExecuted).isEqualTo(1);
    assertThat(latest.info().applied())
        .extracting(step -> step.getDescription())
        .containsExactly("stations", "bays");
    checkStation(url);

    latest.clean();
    assertThat(latest.info().applied()).isEmpty();
    System.out.println("done");
  }
}
