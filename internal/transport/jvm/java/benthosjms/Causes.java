package benthosjms;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;

/** Writes a failure with all that led to it, since a vendor may give its reason code only in a cause. */
final class Causes {
    private static final int MAX_CAUSES = 12;

    private Causes() {}

    static void write(Throwable failure, Reply reply) {
        List<Throwable> causes = new ArrayList<>();
        collect(failure, causes);
        reply.int8(causes.size());
        for (Throwable cause : causes) {
            reply.string(cause.getClass().getSimpleName()).string(standardName(cause));
            reply.string((String) call(cause, "getErrorCode", String.class)).string(cause.getMessage());
        }
    }

    private static void collect(Throwable failure, List<Throwable> causes) {
        if (failure instanceof InvocationTargetException) {
            collect(failure.getCause(), causes);
        } else if (failure != null && !causes.contains(failure) && causes.size() < MAX_CAUSES) {
            causes.add(failure);
            collect(failure.getCause(), causes);
            collect((Throwable) call(failure, "getLinkedException", Throwable.class), causes);
        }
    }

    /** Gives the nearest class of the JDK or of JMS, which says what a vendor's own class means. */
    private static String standardName(Throwable failure) {
        Class<?> type = failure.getClass();
        while (!type.getName().matches("(java|javax|jakarta|benthosjms)\\..*")) {
            type = type.getSuperclass();
        }
        return type.getSimpleName();
    }

    /** Calls a getter of JMSException, in either API. It gives null for an exception without one. */
    private static Object call(Throwable failure, String getter, Class<?> result) {
        try {
            Object value = failure.getClass().getMethod(getter).invoke(failure);
            return result.isInstance(value) ? value : null;
        } catch (ReflectiveOperationException | LinkageError e) {
            return null;
        }
    }
}
