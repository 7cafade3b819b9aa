package benthosjms;

import java.util.function.Consumer;

/** The half of the helper that uses a JMS API. */
public interface Client {
    /** Connects, and answers with a description of the provider. It tells lost if the connection fails later. */
    void connect(Factory factory, Request request, Reply reply, Consumer<Throwable> lost) throws Exception;

    /** Serves any request but CONNECT, on the thread of its lane. */
    void serve(Request request, Reply reply) throws Exception;

    /** Closes the connection, from any thread. */
    void close() throws Exception;
}
