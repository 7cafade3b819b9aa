package brokers;

import java.util.List;

/** One line of the judge's input. It mirrors the request type of tests/harness. */
final class Request {
    /** How to reach a broker. The prefixes turn a bare name into its address there. */
    record Endpoint(String client, int port, String user, String password,
                    boolean transactions, String queuePrefix, String topicPrefix, boolean compresses) {}

    record Subscription(String name, String clientId, boolean durable, boolean shared, String selector, boolean noLocal) {}

    public long id;
    public String op;
    public Endpoint endpoint;
    public String destination;
    public Subscription subscription = new Subscription(null, null, false, false, null, false);
    /** The id of the request that opened a consumer or a responder. */
    public long handle;
    public List<Description> messages = List.of();
    public int count;
    public int from;
    public int size;
    public long waitMillis;
    public String replyTo;
    public boolean byMessageId;
}
