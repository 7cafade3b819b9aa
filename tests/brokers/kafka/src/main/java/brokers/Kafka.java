package brokers;

import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.utils.Time;

/**
 * Runs one Kafka node in this process. Its ports follow N, the value of --port:
 *
 * <ul>
 *   <li>N serves anyone, in plain text, and N+1 is the controller's.
 *   <li>N+2 is like N, but tells its clients to come through N+3, where a test may put a proxy.
 *   <li>With --tls, N+4 serves the --user over TLS, by SASL PLAIN or SCRAM. That user has only the
 *       rights that a test grants through N.
 *   <li>With --kdc, the directory of tests/brokers/kdc, and --jwks, a file of the keys that sign tokens, N+5 serves GSSAPI and
 *       OAUTHBEARER in plain text. It demands a new login every few seconds, and the node has the limits of {@link Managed}.
 * </ul>
 *
 * <p>A node of a larger cluster has a number, its --node. Its --controllers lists the --port of each node that is
 * also a controller, and those are the nodes from 1 upwards. The internal topics have one copy on each of them.
 */
public final class Kafka {
    private static final String HOST = "127.0.0.1";

    public static void main(String[] args) {
        Map<String, String> flags = new HashMap<>();
        for (int i = 0; i + 1 < args.length; i += 2) {
            flags.put(args[i], args[i + 1]);
        }
        if (!flags.containsKey("--port") || !flags.containsKey("--data")) {
            System.err.println("--port and --data are required");
            System.exit(2);
        }
        try {
            Path data = Files.createDirectories(Path.of(flags.get("--data")).toAbsolutePath());
            int port = Integer.parseInt(flags.get("--port"));
            Properties config = config(data, port, Integer.parseInt(flags.getOrDefault("--node", "1")),
                flags.getOrDefault("--controllers", String.valueOf(port)).split(","));
            if (flags.containsKey("--tls")) {
                secure(config, port + 4, flags);
            }
            if (flags.containsKey("--kdc")) {
                singleSignOn(config, port + 5, flags);
                config.put("create.topic.policy.class.name", Managed.class.getName());
            }
            format(data, config, flags);
            KafkaRaftServer server = new KafkaRaftServer(KafkaConfig.fromProps(config, false), Time.SYSTEM);
            server.startup();
            Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
            System.out.println("ready");
            server.awaitShutdown();
        } catch (Throwable e) {
            e.printStackTrace();
            // The threads of a half-started node would keep the process alive.
            Runtime.getRuntime().halt(1);
        }
    }

    private static Properties config(Path data, int port, int node, String[] controllers) {
        Properties config = new Properties();
        config.put("node.id", String.valueOf(node));
        config.put("log.dirs", data.resolve("logs").toString());
        config.put("inter.broker.listener.name", "OPEN");
        listen(config, "OPEN", "PLAINTEXT", port, HOST + ":" + port);
        listen(config, "PROXIED", "PLAINTEXT", port + 2, HOST + ":" + (port + 3));

        config.put("controller.listener.names", "CONTROLLER");
        for (int i = 0; i < controllers.length; i++) {
            add(config, "controller.quorum.voters", (i + 1) + "@" + HOST + ":" + (Integer.parseInt(controllers[i]) + 1));
        }
        if (node <= controllers.length) {
            config.put("process.roles", "broker,controller");
            listen(config, "CONTROLLER", "PLAINTEXT", port + 1, HOST + ":" + (port + 1));
        } else {
            config.put("process.roles", "broker");
            add(config, "listener.security.protocol.map", "CONTROLLER:PLAINTEXT");
        }

        // Few partitions start fastest.
        for (String name : List.of("offsets.topic.replication.factor", "offsets.topic.num.partitions",
            "transaction.state.log.replication.factor", "transaction.state.log.num.partitions",
            "share.coordinator.state.topic.replication.factor")) {
            config.put(name, String.valueOf(controllers.length));
        }
        for (String name : List.of("transaction.state.log.min.isr", "share.coordinator.state.topic.min.isr")) {
            config.put(name, String.valueOf(controllers.length / 2 + 1));
        }
        // These make the node do sooner what it would do anyway, so that a test need not wait.
        config.put("group.initial.rebalance.delay.ms", "0");
        config.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000");
        config.put("log.cleaner.backoff.ms", "500");
        config.put("broker.heartbeat.interval.ms", "500");
        config.put("broker.session.timeout.ms", "4000");
        config.put("log.cleaner.dedupe.buffer.size", String.valueOf(8 << 20));
        return config;
    }

    private static void secure(Properties config, int port, Map<String, String> flags) throws Exception {
        Path certificates = Path.of(flags.get("--tls"));
        listen(config, "SECURED", "SASL_SSL", port, "localhost:" + port);
        config.put("ssl.keystore.type", "PEM");
        config.put("ssl.keystore.key", Files.readString(certificates.resolve("server.key")));
        config.put("ssl.keystore.certificate.chain", Files.readString(certificates.resolve("server.pem")));
        config.put("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512");
        config.put("listener.name.secured.plain.sasl.jaas.config",
            "org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=\"%s\";"
                .formatted(flags.get("--user"), flags.get("--password")));
        for (String mechanism : List.of("scram-sha-256", "scram-sha-512")) {
            config.put("listener.name.secured." + mechanism + ".sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required;");
        }
        config.put("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
        config.put("super.users", "User:ANONYMOUS");
    }

    private static void singleSignOn(Properties config, int port, Map<String, String> flags) {
        Path kdc = Path.of(flags.get("--kdc"));
        String keys = Path.of(flags.get("--jwks")).toUri().toString();
        System.setProperty("java.security.krb5.conf", kdc.resolve("krb5.conf").toString());
        System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", keys);
        listen(config, "SSO", "SASL_PLAINTEXT", port, HOST + ":" + port);
        config.put("sasl.kerberos.service.name", "kafka");
        config.put("sasl.kerberos.principal.to.local.rules", "RULE:[1:$1]");
        Map.of(
            "sasl.enabled.mechanisms", "GSSAPI,OAUTHBEARER",
            "connections.max.reauth.ms", "3000",
            "gssapi.sasl.jaas.config", "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false "
                + "keyTab=\"%s\" principal=\"kafka/%s@BROKERS.TEST\";".formatted(kdc.resolve("kafka.keytab"), HOST),
            "oauthbearer.sasl.jaas.config", "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;",
            "oauthbearer.sasl.server.callback.handler.class", Managed.Tokens.class.getName(),
            "sasl.oauthbearer.jwks.endpoint.url", keys,
            "sasl.oauthbearer.expected.audience", "kafka",
            "sasl.oauthbearer.expected.issuer", "tests",
            "sasl.oauthbearer.clock.skew.seconds", "0"
        ).forEach((name, value) -> config.put("listener.name.sso." + name, value));
        Executors.newSingleThreadScheduledExecutor().scheduleWithFixedDelay(Kafka::printRepeatedLogins, 1, 1, TimeUnit.SECONDS);
    }

    /** Prints the node's own count of the logins that were repeated on an open connection. */
    private static void printRepeatedLogins() {
        try {
            MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
            long total = 0;
            for (ObjectName name : beans.queryNames(new ObjectName("kafka.server:type=socket-server-metrics,listener=SSO,*"), null)) {
                if (name.getKeyProperty("networkProcessor") != null && name.getKeyPropertyList().size() == 3) {
                    total += ((Number) beans.getAttribute(name, "successful-reauthentication-total")).longValue();
                }
            }
            System.out.println("repeated logins: " + total);
        } catch (JMException e) {
            // The listener is still starting.
        }
    }

    private static void listen(Properties config, String name, String protocol, int port, String advertised) {
        add(config, "listeners", name + "://" + HOST + ":" + port);
        add(config, "advertised.listeners", name + "://" + advertised);
        add(config, "listener.security.protocol.map", name + ":" + protocol);
    }

    private static void add(Properties config, String list, String item) {
        config.merge(list, item, (earlier, added) -> earlier + "," + added);
    }

    private static void format(Path data, Properties config, Map<String, String> flags) throws Exception {
        Path file = data.resolve("server.properties");
        try (Writer writer = Files.newBufferedWriter(file)) {
            config.store(writer, null);
        }
        List<String> args = new ArrayList<>(List.of("format", "--ignore-formatted", "-t", "benthos-jms-tests-000A", "-c", file.toString()));
        if (flags.containsKey("--tls")) {
            for (String mechanism : List.of("SCRAM-SHA-256", "SCRAM-SHA-512")) {
                args.addAll(List.of("--add-scram", "%s=[name=%s,password=%s]".formatted(mechanism, flags.get("--user"), flags.get("--password"))));
            }
        }
        if (StorageTool.execute(args.toArray(String[]::new), System.err) != 0) {
            throw new IllegalStateException("cannot format " + data);
        }
    }
}
