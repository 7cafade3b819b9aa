package brokers;

import java.nio.file.Files;

/** Starts one embedded broker and stays until the process is stopped. */
final class Serving {
    interface Starter {
        Admin.Broker start(Options options) throws Exception;
    }

    static void serve(String[] args, Starter starter) {
        Options options;
        try {
            options = Options.parse(args);
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage());
            System.exit(2);
            return;
        }
        try {
            Files.createDirectories(options.data());
            Admin.Broker broker = starter.start(options);
            Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(broker)));
            if (options.adminPort() != 0) {
                Admin.serve(options.adminPort(), broker);
            }
            System.out.println("ready");
            Thread.currentThread().join();
        } catch (Throwable e) {
            e.printStackTrace();
            // The threads of a half-started broker would keep the process alive.
            Runtime.getRuntime().halt(1);
        }
    }

    private static void stop(Admin.Broker broker) {
        try {
            broker.stop();
        } catch (Exception e) {
            e.printStackTrace();
        }
    }
}
