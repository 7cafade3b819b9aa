package brokers;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedAction;
import java.util.List;
import java.util.Map;
import javax.security.auth.Subject;
import org.apache.qpid.server.SystemLauncher;
import org.apache.qpid.server.SystemLauncherListener;
import org.apache.qpid.server.model.Broker;
import org.apache.qpid.server.model.Exchange;
import org.apache.qpid.server.model.Port;
import org.apache.qpid.server.model.Queue;
import org.apache.qpid.server.model.State;
import org.apache.qpid.server.model.SystemConfig;
import org.apache.qpid.server.model.VirtualHost;
import org.apache.qpid.server.model.VirtualHostNode;
import org.apache.qpid.server.protocol.v1_0.LinkRegistryImpl;
import org.apache.qpid.server.protocol.v1_0.store.LinkStore;
import org.apache.qpid.server.virtualhost.AbstractVirtualHost;

/** Qpid Broker-J with a Derby store. It creates a queue on first use, unless the name starts with "strict.". */
final class Qpid implements Admin.Broker {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final SystemLauncher launcher;
    private final VirtualHost<?> host;
    private SystemConfig<?> system;

    Qpid(Options options) throws Exception {
        System.setProperty("derby.stream.error.file", options.data().resolve("derby.log").toString());
        // The broker's own settings are made anew at each start. Only the virtual host is stored.
        Path config = options.data().resolve("initial.json");
        Path settings = options.data().resolve("settings.json");
        Files.deleteIfExists(settings);
        JSON.writeValue(config.toFile(), config(options));
        launcher = new SystemLauncher(new SystemLauncherListener.DefaultSystemLauncherListener() {
            @Override
            public void onContainerResolve(SystemConfig<?> resolved) {
                system = resolved;
            }
        });
        launcher.startup(Map.of(
            "type", "JSON",
            "storePath", settings.toString(),
            "initialConfigurationLocation", config.toUri().toString(),
            "startupLoggedToSystemOut", false,
            "context", Map.of(
                "qpid.work_dir", options.data().toString(),
                "store.filesystem.maxUsagePercent", "100",
                "broker.failStartupWithErroredChild", "true")));
        Broker<?> broker = (Broker<?>) system.getContainer();
        if (broker.getChildByName(Port.class, "amqp").getState() != State.ACTIVE) {
            throw new IllegalStateException("Broker-J did not start");
        }
        host = broker.getChildByName(VirtualHostNode.class, "default").getVirtualHost();
        saveLinksInTurn();
    }

    /**
     * Broker-J saves a durable subscription with a serializable SELECT and INSERT, so two that begin together can deadlock
     * in Derby. Tests that share this broker would then fail each other. No setting prevents it.
     */
    private void saveLinksInTurn() throws ReflectiveOperationException {
        Object registry = opened(AbstractVirtualHost.class, "_linkRegistry").get(host);
        Field field = opened(LinkRegistryImpl.class, "_linkStore");
        Object store = field.get(registry);
        InvocationHandler inTurn = (proxy, method, arguments) -> {
            synchronized (store) {
                try {
                    return method.invoke(store, arguments);
                } catch (InvocationTargetException e) {
                    throw e.getCause();
                }
            }
        };
        field.set(registry, Proxy.newProxyInstance(LinkStore.class.getClassLoader(), new Class<?>[] {LinkStore.class}, inTurn));
    }

    private static Field opened(Class<?> owner, String name) throws NoSuchFieldException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    private static Map<String, Object> config(Options options) throws Exception {
        Map<String, Object> login = options.user() == null
            ? Map.of("name", "login", "type", "Anonymous")
            : Map.of("name", "login", "type", "Plain", "secureOnlyMechanisms", List.of(),
                "users", List.of(Map.of("name", options.user(), "type", "managed",
                    // Broker-J expands ${name} in its settings.
                    "password", options.password().replace("$", "$$"))));
        Map<String, Object> port = Map.of(
            "name", "amqp", "port", options.port(), "bindingAddress", Options.HOST,
            "protocols", List.of("AMQP_1_0"), "authenticationProvider", "login",
            "virtualhostaliases", List.of(
                Map.of("name", "nameAlias", "type", "nameAlias"),
                Map.of("name", "defaultAlias", "type", "defaultAlias"),
                Map.of("name", "hostnameAlias", "type", "hostnameAlias")));
        Map<String, Object> host = Map.of("type", "DERBY", "nodeAutoCreationPolicies", List.of(Map.of(
            "pattern", "(?!strict[.])[^/]+", "nodeType", "Queue", "attributes", Map.of(),
            "createdOnPublish", true, "createdOnConsume", true)));
        Map<String, Object> node = Map.of("name", "default", "type", "JSON", "defaultVirtualHostNode", true,
            "virtualHostInitialConfiguration", JSON.writeValueAsString(host));
        return Map.of("name", "qpid", "modelVersion", "9.0", "authenticationproviders", List.of(login),
            "ports", List.of(port), "virtualhostnodes", List.of(node));
    }

    @Override
    public Admin.Totals totals() {
        long sessions = host.getConnections().stream().mapToLong(connection -> connection.getSessionCount()).sum();
        long consumers = host.getChildren(Queue.class).stream().mapToLong(Queue::getConsumerCount).sum();
        return new Admin.Totals(true, host.getConnections().size(), sessions, consumers);
    }

    private Queue<?> find(String name) {
        return host.getChildByName(Queue.class, name);
    }

    @Override
    public Admin.QueueStats queue(String name) {
        return stats(name, "ANYCAST");
    }

    /** A topic is a routing key of the exchange amq.topic. */
    @Override
    public List<Admin.QueueStats> subscriptions(String topic) {
        Exchange<?> exchange = host.getChildByName(Exchange.class, "amq.topic");
        return exchange.getBindings().stream()
            .filter(binding -> binding.getBindingKey().equals(topic))
            .map(binding -> stats(binding.getDestination(), "MULTICAST"))
            .toList();
    }

    private Admin.QueueStats stats(String name, String routing) {
        Queue<?> queue = find(name);
        if (queue == null) {
            return Admin.QueueStats.missing(name);
        }
        return new Admin.QueueStats(name, true, routing, queue.isDurable(), queue.getQueueDepthMessages(),
            queue.getUnacknowledgedMessages(), queue.getConsumerCount(), queue.getTotalDequeuedMessages());
    }

    @Override
    public void createQueue(String name) {
        if (find(name) == null) {
            asSystem(() -> host.createChild(Queue.class,
                Map.of("name", name, "durable", true, "holdOnPublishEnabled", name.startsWith("holding."))));
        }
    }

    @Override
    public void deleteQueue(String name) {
        asSystem(() -> find(name).deleteAndReturnCount());
    }

    @Override
    public void closeConsumers(String queue) {
        throw new UnsupportedOperationException("Broker-J cannot close a consumer: delete its queue");
    }

    @Override
    public void fill(String queue, boolean block) {
        change(queue, Map.of("overflowPolicy", block ? "PRODUCER_FLOW_CONTROL" : "REJECT", "maximumQueueDepthMessages", 1));
    }

    @Override
    public void makeRoom(String queue) {
        change(queue, Map.of("maximumQueueDepthMessages", -1));
        // Its housekeeping would let blocked senders go only at its next round.
        asSystem(() -> { find(queue).checkCapacity(); return null; });
    }

    private void change(String queue, Map<String, Object> attributes) {
        asSystem(() -> { find(queue).setAttributes(attributes); return null; });
    }

    private void asSystem(PrivilegedAction<?> action) {
        Subject subject = new Subject();
        subject.getPrincipals().add(launcher.getSystemPrincipal());
        Subject.doAs(subject, action);
    }

    @Override
    public void stop() {
        launcher.shutdown();
    }
}
