package benthosjms;

/** A failure that the helper itself has found. Its text is written for the user, and quotes no value. */
public final class Mistake extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Mistake(String text) {
        super(text);
    }

    public Mistake(String text, Throwable cause) {
        super(text, cause);
    }
}
