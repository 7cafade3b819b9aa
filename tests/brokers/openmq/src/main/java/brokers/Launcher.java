package brokers;

/** Runs OpenMQ. */
public final class Launcher {
    public static void main(String[] args) {
        Serving.serve(args, OpenMQ::new);
    }
}
