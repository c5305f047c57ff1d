package stationdb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;

/** Just enough of CQL's protocol, version 4, to run a statement without a driver. */
final class Control {
  private static final int PATIENCE_MILLISECONDS = 60_000;
  private static final int HEADER_BYTES = 9;
  private static final byte ERROR = 0;
  private static final byte STARTUP = 1;
  private static final byte AUTHENTICATE = 3;
  private static final byte QUERY = 7;
  private static final byte[] OPTIONS = "\0\1\0\13CQL_VERSION\0\0053.0.0".getBytes(UTF_8);
  private static final byte[] CONSISTENCY_ONE_AND_NO_FLAGS = {0, 1, 0};

  private Control() {}

  /** Each statement gets a new connection, which no earlier fault can have closed. */
  static void execute(String host, int port, String statement) {
    byte[] text = statement.getBytes(UTF_8);
    var query = ByteBuffer.allocate(4 + text.length + CONSISTENCY_ONE_AND_NO_FLAGS.length);
    query.putInt(text.length).put(text).put(CONSISTENCY_ONE_AND_NO_FLAGS);

    try (var socket = new Socket(host, port)) {
      socket.setSoTimeout(PATIENCE_MILLISECONDS);
      exchange(socket, STARTUP, OPTIONS);
      exchange(socket, QUERY, query.array());
    } catch (IOException cause) {
      throw new StationdbException("stationdb did not answer", cause);
    }
  }

  private static void exchange(Socket socket, byte opcode, byte[] request) throws IOException {
    var frame = ByteBuffer.allocate(HEADER_BYTES + request.length);
    frame.put(new byte[] {4, 0, 0, 0, opcode}).putInt(request.length).put(request);
    socket.getOutputStream().write(frame.array());

    var input = new DataInputStream(socket.getInputStream());
    input.readInt(); // The version, the flags and the stream.
    byte answer = input.readByte();
    byte[] body = new byte[input.readInt()];
    input.readFully(body);

    if (answer == AUTHENTICATE) {
      throw new StationdbException(
          "a server that asks for logins must be steered through a driver");
    }
    if (answer == ERROR) {
      throw new StationdbException(new String(body, 6, ByteBuffer.wrap(body).getChar(4), UTF_8));
    }
  }
}
