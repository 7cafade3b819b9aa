package benthosjms;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;

/** The connection to the parent. It is a loopback socket, since the JVM and any library may print to standard output. */
final class Link {
    private final Socket socket = new Socket(Proxy.NO_PROXY);
    private final DataInputStream in;
    private final OutputStream out;

    /** The token proves to the parent that the caller is its child. */
    Link(int port, byte[] token) throws IOException {
        socket.connect(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port));
        socket.setTcpNoDelay(true);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out = socket.getOutputStream();
        out.write(token);
    }

    Request read() throws IOException {
        return Request.read(in);
    }

    /** Writes whole frames. */
    synchronized void write(byte[] frames, int length) {
        try {
            out.write(frames, 0, length);
        } catch (IOException ignored) {
            // The parent has hung up, and is about to end this process.
        }
    }

    /** Shows the parent, for ever, that this JVM is not frozen. */
    void beat(int millis) throws InterruptedException {
        Reply reply = new Reply(this, 0);
        while (true) {
            reply.begin(Reply.Kind.BEAT).flush();
            Thread.sleep(millis);
        }
    }

    void close() throws IOException {
        socket.close();
    }
}
