package spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.datastax.oss.driver.api.core.CqlSession;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.cassandra.core.CassandraTemplate;
import org.springframework.data.cassandra.core.InsertOptions;
import org.springframework.data.cassandra.core.cql.Ordering;
import org.springframework.data.cassandra.core.cql.PrimaryKeyType;
import org.springframework.data.cassandra.core.mapping.Indexed;
import org.springframework.data.cassandra.core.mapping.PrimaryKeyColumn;
import org.springframework.data.cassandra.core.mapping.SaiIndexed;
import org.springframework.data.cassandra.core.mapping.Table;
import org.springframework.data.cassandra.core.mapping.UserDefinedType;
import org.springframework.data.cassandra.core.mapping.VectorType;
import org.springframework.data.cassandra.core.query.CassandraPageRequest;
import org.springframework.data.cassandra.repository.CassandraRepository;
import org.springframework.data.cassandra.repository.MapIdCassandraRepository;
import org.springframework.data.cassandra.repository.config.EnableCassandraRepositories;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Slice;
import org.springframework.data.domain.Vector;
import support.Restart;

/** A Spring Boot application whose schema comes from its entities. test_programs.py runs it. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableCassandraRepositories(considerNestedRepositories = true)
public final class Program {
  private static final int READING_COUNT = 250;

  @UserDefinedType
  record Location(String site, int bay) {}

  @Table("readings")
  record Reading(
      @PrimaryKeyColumn(type = PrimaryKeyType.PARTITIONED, ordinal = 0) String station,
      @PrimaryKeyColumn(ordinal = 1, ordering = Ordering.DESCENDING) Instant taken,
      double energy,
      Set<String> tags,
      Map<String, Integer> phases,
      Location place) {

    static Reading at(int minute) {
      Instant taken = Instant.parse("2025-03-01T00:00:00Z").plusSeconds(60L * minute);
      return new Reading(
          "CS-1",
          taken,
          minute / 2.0,
          Set.of("ac", "público"),
          Map.of("L1", minute),
          new Location("depot", minute % 4));
    }
  }

  @Table("stations")
  record Station(@Id String id, @Indexed String owner, String note, @Version Long version) {}

  @Table("cameras")
  record Camera(
      @Id String id,
      @SaiIndexed(caseSensitive = false) String site,
      @SaiIndexed String bay,
      @SaiIndexed @VectorType(dimensions = 3) Vector heat) {}

  interface Cameras extends CassandraRepository<Camera, String> {
    List<Camera> findBySiteAndBay(String site, String bay);
  }

  interface Readings extends MapIdCassandraRepository<Reading> {
    Slice<Reading> findByStationAndTakenGreaterThanEqual(
        String station, Instant since, Pageable page);

    Reading findFirstByStation(String station);
  }

  interface Stations extends CassandraRepository<Station, String> {
    List<Station> findByOwner(String owner);
  }

  private static void writeReadings(Readings readings, CassandraTemplate template) {
    readings.saveAll(IntStream.range(0, READING_COUNT - 10).mapToObj(Reading::at).toList());
    List<Reading> newest =
        IntStream.range(READING_COUNT - 10, READING_COUNT).mapToObj(Reading::at).toList();
    template.batchOps().insert(newest, InsertOptions.builder().ttl(3600).build()).execute();

    assertThat(readings.count()).isEqualTo(READING_COUNT);
    assertThat(readings.findFirstByStation("CS-1")).isEqualTo(Reading.at(READING_COUNT - 1));
    String timeLeft = "SELECT TTL(energy) FROM readings WHERE station = 'CS-1' LIMIT 1";
    assertThat(template.getCqlOperations().queryForObject(timeLeft, Integer.class))
        .isBetween(3000, 3600);
  }

  /** Reads from minute 10 on, newest first, and returns the size of each page. */
  private static List<Integer> checkReadings(Readings readings, int newestMinute) {
    List<Integer> pageSizes = new ArrayList<>();
    int minute = newestMinute;
    for (Pageable next = CassandraPageRequest.first(100); next.isPaged(); ) {
      Slice<Reading> page =
          readings.findByStationAndTakenGreaterThanEqual("CS-1", Reading.at(10).taken(), next);
      for (Reading reading : page) {
        assertThat(reading).isEqualTo(Reading.at(minute--));
      }
      pageSizes.add(page.getNumberOfElements());
      next = page.nextPageable();
    }
    assertThat(minute).isEqualTo(9);
    return pageSizes;
  }

  private static void checkVersionsAndIndex(Stations stations) {
    Station first = stations.save(new Station("CS-1", "north", null, null));
    Station other = stations.save(new Station("CS-2", "north", "new", null));
    Station sold = stations.save(new Station("CS-1", "south", "sold", first.version()));
    assertThatThrownBy(() -> stations.save(first))
        .isInstanceOf(OptimisticLockingFailureException.class);

    assertThat(stations.findByOwner("north")).containsExactly(other);
    assertThat(stations.findAllById(List.of("CS-1", "CS-9"))).containsExactly(sold);
    assertThat(stations.findAll()).containsExactlyInAnyOrder(sold, other);

    stations.delete(other);
    assertThat(stations.existsById("CS-2")).isFalse();
    assertThat(stations.existsById("CS-1")).isTrue();
  }

  private static void checkAttachedIndexes(Cameras cameras) {
    Vector heat = Vector.of(20.5f, -1f, 0.25f);
    cameras.saveAll(
        List.of(
            new Camera("a", "Depot", "1", heat),
            new Camera("b", "Depot", "2", heat),
            new Camera("c", "Harbour", "2", heat)));

    List<Camera> found = cameras.findBySiteAndBay("depot", "2");
    assertThat(found).map(Camera::id).containsExactly("b");
    assertThat(found.get(0).heat().toFloatArray()).containsExactly(heat.toFloatArray());
  }

  /** The timeout is raised because the driver spends over one of its two seconds after each DDL. */
  private static ConfigurableApplicationContext start(String host, String port, String keyspace) {
    return SpringApplication.run(
        Program.class,
        "--spring.cassandra.contact-points=" + host,
        "--spring.cassandra.port=" + port,
        "--spring.cassandra.local-datacenter=datacenter1",
        "--spring.cassandra.keyspace-name=" + keyspace,
        "--spring.cassandra.schema-action=create_if_not_exists",
        "--spring.cassandra.request.timeout=1m");
  }

  /** Takes the host, the port and a keyspace that exists. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    try (ConfigurableApplicationContext context = start(arguments[0], arguments[1], arguments[2])) {
      Readings readings = context.getBean(Readings.class);
      final Stations stations = context.getBean(Stations.class);
      CqlSession session = context.getBean(CqlSession.class);
      assertThat(
              session
                  .getMetadata()
                  .getKeyspace(arguments[2])
                  .orElseThrow()
                  .describeWithChildren(false))
          .contains("stations_owner_idx", "CREATE TYPE");

      writeReadings(readings, context.getBean(CassandraTemplate.class));
      assertThat(checkReadings(readings, READING_COUNT - 1)).containsExactly(100, 100, 40);
      checkVersionsAndIndex(stations);
      checkAttachedIndexes(context.getBean(Cameras.class));

      Restart.await(session);
      readings.save(Reading.at(READING_COUNT));
      assertThat(checkReadings(readings, READING_COUNT)).containsExactly(100, 100, 41);
      assertThat(stations.findByOwner("south")).map(Station::id).containsExactly("CS-1");
      readings.deleteAll();
      assertThat(readings.count()).isZero();
    }
    System.out.println("done");
  }
}
