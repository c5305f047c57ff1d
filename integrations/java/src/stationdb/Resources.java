package stationdb;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/** Gives paths to what is on the class path. Its copies are removed when the JVM ends. */
final class Resources {
  private static final String CLASS_PATH = "classpath:";
  private static final Map<String, String> CPUS = Map.of("amd64", "x86_64", "aarch64", "aarch64");
  private static Path binary;

  private Resources() {}

  /** The binary that this jar holds for this machine. */
  static synchronized Path binary() throws IOException {
    String system = System.getProperty("os.name");
    String architecture = System.getProperty("os.arch");
    if (!system.equals("Linux") || !CPUS.containsKey(architecture)) {
      throw new StationdbException(
          String.format(
              "stationdb runs only on Linux, on x86_64 or aarch64, and this is %s on %s:"
                  + " use its container image",
              system, architecture));
    }

    if (binary == null) {
      Path copy = temporary(Files.createTempDirectory("stationdb")).resolve("stationdb");
      try (InputStream packed =
          Resources.class.getResourceAsStream(CPUS.get(architecture) + "/stationdb")) {
        Files.copy(packed, temporary(copy));
      }
      copy.toFile().setExecutable(true);
      binary = copy;
    }
    return binary;
  }

  /** A path as it is, or the file or folder that "classpath:NAME" stands for. */
  static synchronized Path locate(String path) throws IOException {
    if (!path.startsWith(CLASS_PATH)) {
      return Path.of(path);
    }

    String name = path.substring(CLASS_PATH.length()).replaceFirst("^/", "");
    URL found = Thread.currentThread().getContextClassLoader().getResource(name);
    if (found == null) {
      throw new StationdbException(name + " is not on the class path");
    }

    URI place = URI.create(found.toString());
    if (place.getScheme().equals("file")) {
      return Path.of(place);
    }
    try (FileSystem jar = FileSystems.newFileSystem(place, Map.of())) {
      return copy(jar.getPath(name), temporary(Files.createTempDirectory("stationdb")));
    }
  }

  private static Path copy(Path source, Path folder) throws IOException {
    Path target = Files.copy(source, temporary(folder.resolve(source.getFileName().toString())));
    if (Files.isDirectory(source)) {
      try (Stream<Path> entries = Files.list(source)) {
        for (Path entry : entries.toArray(Path[]::new)) {
          copy(entry, target);
        }
      }
    }
    return target;
  }

  static Path temporary(Path path) {
    path.toFile().deleteOnExit();
    return path;
  }
}
