package driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.ProtocolVersion;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.BoundStatement;
import com.datastax.oss.driver.api.core.cql.ExecutionInfo;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.ResultSet;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.data.CqlVector;
import com.datastax.oss.driver.api.core.metadata.TokenMap;
import com.datastax.oss.driver.api.core.metadata.schema.ClusteringOrder;
import com.datastax.oss.driver.api.core.metadata.schema.KeyspaceMetadata;
import com.datastax.oss.driver.api.core.metadata.schema.TableMetadata;
import com.datastax.oss.driver.api.core.metadata.token.Token;
import com.datastax.oss.driver.api.core.servererrors.AlreadyExistsException;
import com.datastax.oss.driver.api.core.servererrors.InvalidQueryException;
import com.datastax.oss.driver.api.core.type.UserDefinedType;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import support.Restart;

/** A charging network's meter readings, through the Java driver. test_programs.py runs it. */
public final class Program {
  private static final int READING_COUNT = 250;
  private static final LocalDate DAY = LocalDate.parse("2025-03-01");
  private static final Instant MIDNIGHT = Instant.parse("2025-03-01T00:00:00Z");
  private static final String COLUMNS = "station, day, taken_at, energy, tags, phases, place";

  private final CqlSession session;
  private final String keyspace;
  private final PreparedStatement insert;
  private final PreparedStatement since;

  private Program(CqlSession session, String keyspace) throws IOException {
    this.session = session;
    this.keyspace = keyspace;
    define(
        "CREATE KEYSPACE "
            + keyspace
            + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
    session.execute("USE " + keyspace);
    for (String statement : Files.readString(Path.of("schema.cql")).split("\n\n")) {
      define(statement);
    }

    insert = session.prepare("INSERT INTO readings (" + COLUMNS + ") VALUES (?, ?, ?, ?, ?, ?, ?)");
    since =
        session.prepare(
            "SELECT " + COLUMNS + " FROM readings WHERE station = ? AND day = ? AND taken_at >= ?");
  }

  /** The driver itself spends over one of its default two seconds after each schema change. */
  private void define(String statement) {
    SimpleStatement patient =
        SimpleStatement.newInstance(statement).setTimeout(Duration.ofMinutes(1));
    assertThat(session.execute(patient).getExecutionInfo().isSchemaInAgreement()).isTrue();
  }

  private KeyspaceMetadata metadata() {
    return session.getMetadata().getKeyspace(keyspace).orElseThrow();
  }

  private Object[] readingAt(int minute) {
    UserDefinedType location = metadata().getUserDefinedType("location").orElseThrow();
    return new Object[] {
      "CS-1",
      DAY,
      MIDNIGHT.plusSeconds(60L * minute),
      minute / 2.0,
      Set.of("ac", "público"),
      Map.of("L1", minute),
      location.newValue("depot", minute % 4)
    };
  }

  private void checkMetadata() {
    TableMetadata table = metadata().getTable("readings").orElseThrow();
    assertThat(table.getPartitionKey())
        .map(column -> column.getName().asInternal())
        .containsExactly("station", "day");
    assertThat(table.getClusteringColumns().values()).containsExactly(ClusteringOrder.DESC);
    assertThat(table.describe(false))
        .contains("default_time_to_live = 86400", "TimeWindowCompactionStrategy");
  }

  private void writeReadings() {
    IntStream.range(0, READING_COUNT)
        .mapToObj(
            minute -> session.executeAsync(insert.bind(readingAt(minute))).toCompletableFuture())
        .toList()
        .forEach(CompletableFuture::join);
  }

  /** Reads from minute 10 on, newest first, in three pages. */
  private void checkReadings(int newestMinute) {
    ResultSet rows =
        session.execute(since.bind("CS-1", DAY, MIDNIGHT.plusSeconds(600)).setPageSize(100));
    int minute = newestMinute;
    for (Row row : rows) {
      assertThat(IntStream.range(0, row.size()).mapToObj(row::getObject))
          .containsExactly(readingAt(minute--));
    }
    assertThat(minute).isEqualTo(9);
    assertThat(rows.getExecutionInfos()).hasSize(3);
  }

  private void checkBatchAndCondition() {
    session.execute(
        BatchStatement.newInstance(
            BatchType.LOGGED,
            insert.bind(readingAt(READING_COUNT)),
            SimpleStatement.newInstance(
                "INSERT INTO stations (id, owner) VALUES (?, ?)", "CS-1", "north")));

    PreparedStatement claim =
        session.prepare("INSERT INTO stations (id, owner) VALUES (?, 'south') IF NOT EXISTS");
    ResultSet taken = session.execute(claim.bind("CS-1"));
    assertThat(taken.wasApplied()).isFalse();
    assertThat(taken.one().getString("owner")).isEqualTo("north");
    assertThat(session.execute(claim.bind("CS-2")).wasApplied()).isTrue();
  }

  /** Reads the ring range by range, as bulk loaders and Spark do. */
  private void checkTokens() {
    TokenMap ring = session.getMetadata().getTokenMap().orElseThrow();
    assertThat(ring.getTokenRanges()).hasSize(16);
    BoundStatement write = insert.bind(readingAt(0));
    Token stored = session.execute("SELECT token(station, day) FROM readings").one().getToken(0);
    assertThat(ring.newToken(write.getRoutingKey())).isEqualTo(stored);
    assertThat(ring.getReplicas(keyspace, stored))
        .containsExactlyElementsOf(session.getMetadata().getNodes().values());

    PreparedStatement scan =
        session.prepare("SELECT id FROM stations WHERE token(id) > ? AND token(id) <= ?");
    List<String> ids = new ArrayList<>();
    ring.getTokenRanges().stream()
        .flatMap(range -> range.splitEvenly(4).stream())
        .flatMap(range -> range.unwrap().stream())
        .map(range -> scan.bind().setToken(0, range.getStart()).setToken(1, range.getEnd()))
        .forEach(statement -> session.execute(statement).forEach(row -> ids.add(row.getString(0))));
    assertThat(ids).containsExactlyInAnyOrder("CS-1", "CS-2");
  }

  private void checkJsonAndVectors() {
    String document = "{\"camera\": \"a\", \"heat\": [20.5, -1.0, 0.25]}";
    session.execute(session.prepare("INSERT INTO frames JSON ?").bind(document));
    CqlVector<Float> heat =
        session
            .execute("SELECT heat FROM frames WHERE camera = 'a'")
            .one()
            .getVector(0, Float.class);
    assertThat(heat).containsExactly(20.5f, -1f, 0.25f);

    session.execute(
        session.prepare("INSERT INTO frames (camera, heat) VALUES ('b', ?)").bind(heat));
    assertThat(session.execute("SELECT JSON * FROM frames WHERE camera = 'b'").one().getString(0))
        .isEqualTo(document.replace("\"a\"", "\"b\""));
  }

  private void checkRefusals() {
    assertThatThrownBy(() -> session.execute("SELECT * FROM readings WHERE energy > 1"))
        .isInstanceOf(InvalidQueryException.class)
        .hasMessageContaining("ALLOW FILTERING");
    assertThatThrownBy(() -> session.execute("CREATE TABLE stations (id text PRIMARY KEY)"))
        .isInstanceOf(AlreadyExistsException.class)
        .hasMessageContaining(keyspace + ".stations");
  }

  private void checkKeyspaceAndTimeOfOneRequest() {
    SimpleStatement local =
        SimpleStatement.newInstance("SELECT key FROM local").setKeyspace("system");
    assertThat(session.execute(local).one().getString(0)).isEqualTo("local");
    assertThat(session.execute(session.prepare(local).bind()).one().getString(0))
        .isEqualTo("local");

    int later = (int) Instant.now().getEpochSecond() + 3600;
    SimpleStatement write =
        SimpleStatement.newInstance(
            "UPDATE stations USING TTL 100 SET owner = 'guest' WHERE id = 'CS-3'");
    SimpleStatement read =
        SimpleStatement.newInstance("SELECT TTL(owner) FROM stations WHERE id = 'CS-3'");
    session.execute(write.setNowInSeconds(later));
    assertThat(session.execute(read.setNowInSeconds(later + 40)).one().getInt(0)).isEqualTo(60);
    assertThat(session.execute(read.setNowInSeconds(later + 100))).isEmpty();
  }

  private void checkWarningAndTraceBesidePayload() {
    SimpleStatement count =
        SimpleStatement.newInstance("SELECT count(*) FROM readings")
            .setCustomPayload(Map.of("tenant", ByteBuffer.allocate(3)))
            .setTracing(true);
    ExecutionInfo answer = session.execute(count).getExecutionInfo();
    assertThat(answer.getWarnings())
        .containsExactly("Aggregation query used without partition key");
    assertThat(answer.getIncomingPayload()).isEmpty();
    assertThat(answer.getQueryTrace().getParameters()).containsEntry("query", count.getQuery());
  }

  /** The driver asks for rows without metadata, so it depends on being told that they changed. */
  private void checkNewColumn() {
    PreparedStatement all = session.prepare("SELECT * FROM stations WHERE id = 'CS-1'");
    final ByteBuffer firstId = all.getResultMetadataId();
    define("ALTER TABLE stations ADD bays int");
    session.execute("UPDATE stations SET bays = 4 WHERE id = 'CS-1'");

    assertThat(session.execute(all.bind()).one().getInt("bays")).isEqualTo(4);
    assertThat(all.getResultMetadataId()).isNotEqualTo(firstId);
    assertThat(session.execute(all.bind()).one().getString("owner")).isEqualTo("north");
  }

  private void run() throws IOException, InterruptedException {
    assertThat(session.getContext().getProtocolVersion()).isEqualTo(ProtocolVersion.V5);
    checkMetadata();
    writeReadings();
    checkReadings(READING_COUNT - 1);
    checkBatchAndCondition();
    checkTokens();
    checkJsonAndVectors();
    checkRefusals();
    checkKeyspaceAndTimeOfOneRequest();
    checkWarningAndTraceBesidePayload();
    checkNewColumn();

    Restart.await(session);
    session.execute(insert.bind(readingAt(READING_COUNT + 1)));
    checkReadings(READING_COUNT + 1);
  }

  /** Takes the host, the port and the keyspace to create. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    InetSocketAddress server = new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1]));
    try (CqlSession session =
        CqlSession.builder().addContactPoint(server).withLocalDatacenter("datacenter1").build()) {
      new Program(session, arguments[2]).run();
    }
    System.out.println("done");
  }
}
