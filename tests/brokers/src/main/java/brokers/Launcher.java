package brokers;

/** Runs one of the brokers that share this project's classpath. */
public final class Launcher {
    public static void main(String[] args) {
        Serving.serve(args, options -> switch (options.broker()) {
            case "artemis" -> new Artemis(options);
            case "classic" -> new Classic(options);
            case "qpid" -> new Qpid(options);
            default -> throw new IllegalArgumentException("unknown broker " + options.broker());
        });
    }
}
