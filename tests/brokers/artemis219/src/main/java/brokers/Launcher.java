package brokers;

/** Runs Artemis 2.19, set up like the current Artemis but with Core alone. */
public final class Launcher {
    public static void main(String[] args) {
        Serving.serve(args, Artemis::new);
    }
}
