package brokers;

/** Runs Classic 5, set up like the current Classic but with OpenWire alone. */
public final class Launcher {
    public static void main(String[] args) {
        Serving.serve(args, Classic::new);
    }
}
