import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.servererrors.WriteTimeoutException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ReadingsTest {
  @RegisterExtension static StationdbExtension stationdb = new StationdbExtension("../schema.cql");

  private static final String INSERT =
      "INSERT INTO bowls.devicedatatable (user_id, timestamp) VALUES ('rex', 0) USING TTL 86400";
  private static final String READ = "SELECT * FROM bowls.devicedatatable WHERE user_id = 'rex'";

  private final CqlSession session = stationdb.session;

  @Test
  void readingIsGoneAfterOneDay() {
    session.execute(INSERT);
    assertNotNull(session.execute(READ).one());
    session.execute("STATIONDB CLOCK ADVANCE 25h");
    assertNull(session.execute(READ).one());
  }

  @Test
  void defaultPolicyRetriesReadThatOnlyLackedItsData() {
    session.execute("STATIONDB FAIL NEXT 1 WITH READ_TIMEOUT AND received = 1");
    session.execute(READ);
    assertEquals(List.of("read_timeout", "ok"), outcomes());
  }

  @Test
  void defaultPolicyRetriesWriteOnlyIfItIsIdempotent() {
    session.execute("STATIONDB FAIL NEXT 2 WITH WRITE_TIMEOUT AND write_type = 'BATCH_LOG'");
    var batch = SimpleStatement.newInstance("BEGIN BATCH " + INSERT + " APPLY BATCH");
    assertThrows(WriteTimeoutException.class, () -> session.execute(batch));
    session.execute(batch.setIdempotent(true));
    assertEquals(List.of("write_timeout", "write_timeout", "ok"), outcomes());
  }

  @Test
  void driverKnowsNewTableAtOnce() {
    session.execute("CREATE TABLE bowls.notes (id int PRIMARY KEY)");
    var keyspace = session.getMetadata().getKeyspace("bowls").orElseThrow();
    assertEquals(1, keyspace.getTable("notes").orElseThrow().getColumns().size());
  }

  private List<String> outcomes() {
    var log = session.execute("SELECT outcome FROM system_views.stationdb_statements");
    return log.map(row -> row.getString(0)).all();
  }
}
