package benthosjms;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * The helper through which the Go package jvm drives a vendor's JMS client. It has no policy: it does what each request
 * says, and reports what happened. The Go file protocol.go describes the requests.
 *
 * <p>This package imports no JMS API, since which one to use is known only once there is a connection factory.
 */
public final class Main {
    /** How long a client gets to close in good order, once the parent has gone. */
    private static final long CLOSE_MILLIS = 1500;

    private final Link link;
    private volatile Client client;

    private Main(Link link) {
        this.link = link;
    }

    /** Reads the greeting from standard input, calls the parent back, and serves it until that input ends. */
    public static void main(String[] args) throws IOException {
        DataInputStream parent = new DataInputStream(System.in);
        Request greeting = Request.read(parent);
        // These come first, because the JDK reads some of them only once, as it opens its first socket.
        System.getProperties().putAll(greeting.stringMap());
        Main main = new Main(new Link(greeting.int32(), greeting.bytes()));
        int beatMillis = greeting.int32();

        start("requests", main::dispatch);
        start("heartbeat", () -> main.link.beat(beatMillis));
        try {
            // Nothing more is ever written here, so this thread learns of the parent's end whatever the others do.
            parent.read();
        } finally {
            main.stop();
        }
    }

    /** Hands each request to the thread of its lane, so that a call which blocks holds up no other lane. */
    private void dispatch() throws IOException {
        Map<Integer, Executor> lanes = new HashMap<>();
        while (true) {
            Request request = link.read();
            lanes.computeIfAbsent(request.lane, lane -> Executors.newSingleThreadExecutor()).execute(() -> serve(request));
        }
    }

    private void serve(Request request) {
        Reply reply = new Reply(link, request.lane);
        try {
            if (request.op == Op.CONNECT) {
                connect(request, reply);
            } else {
                client.serve(request, reply);
            }
        } catch (Throwable failure) {
            reply.fail(Reply.Kind.FAILED, failure);
        }
        reply.flush();
    }

    private void connect(Request request, Reply reply) throws Exception {
        Factory factory = new Factory(request);
        // The parent has made a copy of the package benthosjms.javax.jms for the other API.
        client = Class.forName("benthosjms." + factory.api + ".JmsClient").asSubclass(Client.class).getConstructor().newInstance();
        client.connect(factory, request, reply, failure -> new Reply(link, 0).fail(Reply.Kind.LOST, failure).flush());
    }

    /** Closing rolls back, and lets the broker tell the messages that were received from those only prefetched. */
    private void stop() {
        try {
            if (client != null) {
                start("close", client::close).join(CLOSE_MILLIS);
            }
            link.close();
        } catch (InterruptedException | IOException ignored) {
            // The process ends either way.
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private interface Task {
        void run() throws Exception;
    }

    private static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception ignored) {
                // The link or the broker has gone. The parent notices that, and ends this process.
            }
        }, "benthos-jms " + name);
        thread.start();
        return thread;
    }
}
