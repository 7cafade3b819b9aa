package brokers;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The command line of tests/brokers/run. An option that was not given is null or 0. */
record Options(String broker, int port, Path data, String user, String password,
               int adminPort, int tlsPort, Path tls, String ha, int peerPort) {
    static final String HOST = "127.0.0.1";

    private static final List<String> FLAGS =
        List.of("--port", "--data", "--user", "--password", "--admin", "--tls-port", "--tls", "--ha", "--peer");

    static Options parse(String[] args) {
        Map<String, String> flags = new HashMap<>();
        for (int i = 1; i < args.length; i += 2) {
            require(FLAGS.contains(args[i]), "the options are " + String.join(", ", FLAGS));
            require(i + 1 < args.length, args[i] + " needs a value");
            flags.put(args[i], args[i + 1]);
        }
        require(flags.containsKey("--port") && flags.containsKey("--data"), "--port and --data are required");
        require(flags.containsKey("--user") == flags.containsKey("--password"), "--user and --password go together");
        require(flags.containsKey("--tls") == flags.containsKey("--tls-port"), "--tls and --tls-port go together");
        require(!flags.containsKey("--tls") || !args[0].equals("qpid"), "--tls is only for artemis and classic");
        String ha = flags.get("--ha");
        require(ha == null || args[0].equals("artemis") && List.of("primary", "backup").contains(ha),
            "--ha is primary or backup, and only for artemis");
        require(ha != null || !flags.containsKey("--peer"), "--peer needs --ha");
        return new Options(args[0], port(flags, "--port"), path(flags, "--data"),
            flags.get("--user"), flags.get("--password"), port(flags, "--admin"),
            port(flags, "--tls-port"), path(flags, "--tls"), ha, port(flags, "--peer"));
    }

    boolean admits(String name, String secret) {
        return user == null || user.equals(name) && password.equals(secret);
    }

    /** Whether everyone is refused sending to and consuming from a destination. */
    static boolean denied(String destination) {
        return destination != null && destination.startsWith("denied.");
    }

    private static int port(Map<String, String> flags, String flag) {
        String value = flags.get(flag);
        if (value == null) {
            return 0;
        }
        require(value.matches("[1-9][0-9]{0,4}") && Integer.parseInt(value) <= 65535, flag + " must be a port number");
        return Integer.parseInt(value);
    }

    private static Path path(Map<String, String> flags, String flag) {
        return flags.containsKey(flag) ? Path.of(flags.get(flag)).toAbsolutePath() : null;
    }

    private static void require(boolean condition, String complaint) {
        if (!condition) {
            throw new IllegalArgumentException(complaint);
        }
    }
}
