package readings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.data.cassandra.CassandraWriteTimeoutException;
import org.springframework.data.cassandra.core.CassandraTemplate;
import org.springframework.data.cassandra.core.InsertOptions;
import org.springframework.data.cassandra.core.cql.PrimaryKeyType;
import org.springframework.data.cassandra.core.mapping.PrimaryKeyColumn;
import org.springframework.data.cassandra.core.mapping.Table;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import stationdb.StationdbExtension;

@SpringBootTest(classes = ReadingsTest.Application.class)
class ReadingsTest {
  @RegisterExtension static StationdbExtension stationdb = new StationdbExtension("../schema.cql");

  @DynamicPropertySource
  static void connect(DynamicPropertyRegistry properties) {
    properties.add(
        "spring.cassandra.contact-points", () -> "127.0.0.1:" + stationdb.start().port());
    properties.add("spring.cassandra.local-datacenter", () -> "datacenter1");
    properties.add("spring.cassandra.keyspace-name", () -> "bowls");
    properties.add("spring.cassandra.request.timeout", () -> "30s");
  }

  @SpringBootApplication
  static class Application {}

  @Table("devicedatatable")
  record Reading(
      @PrimaryKeyColumn(name = "user_id", type = PrimaryKeyType.PARTITIONED) String user,
      @PrimaryKeyColumn Instant timestamp,
      String data) {}

  private final Reading reading = new Reading("rex", Instant.EPOCH, "212.5");
  @Autowired private CassandraTemplate cassandra;

  @Test
  void readingIsGoneAfterOneDay() {
    cassandra.insert(reading, InsertOptions.builder().ttl(Duration.ofDays(1)).build());
    assertThat(cassandra.count(Reading.class)).isOne();
    stationdb.advanceClock(Duration.ofHours(25));
    assertThat(cassandra.count(Reading.class)).isZero();
  }

  @Test
  void writeThatTimedOutMayHaveHappened() {
    stationdb.fail("NEXT 1 WITH WRITE_TIMEOUT AND applied = true");
    assertThatThrownBy(() -> cassandra.insert(reading))
        .isInstanceOf(CassandraWriteTimeoutException.class);
    assertThat(cassandra.count(Reading.class)).isOne();
  }
}
