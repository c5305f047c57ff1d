package stationdb;

import java.nio.file.Path;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * For a static field with {@code @RegisterExtension}. It takes the savepoint before a class's first
 * test, so {@code @BeforeAll} may seed the server, and returns to it after each test.
 *
 * <p>The server runs until the JVM ends, since Spring keeps its sessions for later classes.
 */
public final class StationdbExtension extends Stationdb
    implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback {
  private boolean isSaved;

  /** Takes CQL files or folders of migrations, as paths or as "classpath:NAME". */
  public StationdbExtension(String... init) {
    super(init);
  }

  @Override
  public StationdbExtension flags(String... more) {
    super.flags(more);
    return this;
  }

  @Override
  public StationdbExtension binary(Path path) {
    super.binary(path);
    return this;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    start();
    isSaved = false;
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (!isSaved) {
      start(); // JUnit calls no beforeAll for a field that is not static.
      savepoint();
      rollback(); // Takes the seeding out of the first test's statement log.
      isSaved = true;
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    if (isSaved) {
      rollback();
    }
  }
}
