package benthosjms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Date;
import java.util.List;
import java.util.Map;

/** The frames that answer one request. They are gathered, so that many deliveries take one write. */
public final class Reply {
    /** What a frame says, in the order of the constants in protocol.go. */
    public enum Kind { DONE, FAILED, DELIVERY, REFUSAL, BEAT, LOST }

    private static final int FLUSH_BYTES = 32 << 10;
    private static final int MAX_DEPTH = 32;

    private final Link link;
    private final int lane;
    private ByteBuffer buffer = ByteBuffer.allocate(256);
    /** Where the frame that is being written starts, or -1. */
    private int frame = -1;

    Reply(Link link, int lane) {
        this.link = link;
        this.lane = lane;
    }

    /** Ends the frame before, if any, and starts another. */
    public Reply begin(Kind kind) {
        endFrame();
        if (buffer.position() >= FLUSH_BYTES) {
            flush();
        }
        frame = buffer.position();
        return int32(0).int8(kind.ordinal()).int8(lane);
    }

    /** Starts the last frame of a request that has succeeded. */
    public Reply done() {
        return begin(Kind.DONE);
    }

    /** Reports a failure, in place of any frame that it left half written. */
    Reply fail(Kind kind, Throwable failure) {
        if (frame >= 0) {
            rewind(frame);
            frame = -1;
        }
        return begin(kind).failure(failure);
    }

    /** Marks the frame as whole. */
    public void endFrame() {
        if (frame >= 0) {
            buffer.putInt(frame, buffer.position() - frame - Integer.BYTES);
            frame = -1;
        }
    }

    Reply flush() {
        endFrame();
        if (buffer.position() > 0) {
            link.write(buffer.array(), buffer.position());
            buffer.clear();
        }
        return this;
    }

    public int position() {
        return buffer.position();
    }

    /** Takes back what was written since a position in the current frame. */
    public void rewind(int position) {
        buffer.position(position);
    }

    public Reply flag(boolean value) {
        return int8(value ? 1 : 0);
    }

    public Reply int8(int value) {
        room(1).put((byte) value);
        return this;
    }

    public Reply int32(int value) {
        room(Integer.BYTES).putInt(value);
        return this;
    }

    public Reply int64(long value) {
        room(Long.BYTES).putLong(value);
        return this;
    }

    /** Writes text that is only shown, with null as empty. Whatever must arrive exactly is written as a value. */
    public Reply string(String text) {
        return bytes(text == null ? new byte[0] : text.getBytes(UTF_8));
    }

    /** Ends the items of a list or a map. */
    public Reply end() {
        return type(Type.END);
    }

    public Reply failure(Throwable failure) {
        Causes.write(failure, this);
        return this;
    }

    public Reply value(Object value) {
        write(value, 0);
        return this;
    }

    private void write(Object value, int depth) {
        if (value == null) {
            type(Type.NULL);
        } else if (value instanceof String) {
            type(Type.STRING).bytes(utf8((String) value));
        } else if (value instanceof byte[]) {
            type(Type.BYTES).bytes((byte[]) value);
        } else if (value instanceof Number) {
            number((Number) value);
        } else if (value instanceof Boolean) {
            type(Type.BOOLEAN).flag((Boolean) value);
        } else if (value instanceof Character) {
            type(Type.CHAR).room(Character.BYTES).putChar((Character) value);
        } else if (value instanceof Date) {
            type(Type.LONG).int64(((Date) value).getTime());
        } else if (depth > MAX_DEPTH) {
            throw new Mistake("its lists and maps are nested too deeply");
        } else if (value instanceof List) {
            type(Type.LIST);
            ((List<?>) value).forEach(item -> write(item, depth + 1));
            end();
        } else if (value instanceof Map) {
            type(Type.MAP);
            ((Map<?, ?>) value).forEach((key, item) -> value(String.valueOf(key)).write(item, depth + 1));
            end();
        } else if (value.getClass().isArray()) {
            throw new Mistake("it holds an array, for which JMS has no type");
        } else {
            value(value.toString()); // A client may give a type of its own protocol, such as a UUID.
        }
    }

    private void number(Number value) {
        if (value instanceof Integer) {
            type(Type.INT).int32(value.intValue());
        } else if (value instanceof Byte) {
            type(Type.BYTE).int8(value.byteValue());
        } else if (value instanceof Short) {
            type(Type.SHORT).room(Short.BYTES).putShort(value.shortValue());
        } else if (value instanceof Float) {
            type(Type.FLOAT).room(Float.BYTES).putFloat(value.floatValue());
        } else if (value instanceof Double) {
            type(Type.DOUBLE).room(Double.BYTES).putDouble(value.doubleValue());
        } else if (value instanceof Long || value.toString().equals(Long.toString(value.longValue()))) {
            type(Type.LONG).int64(value.longValue());
        } else {
            value(value.toString());
        }
    }

    /** The JDK writes a question mark for half of a surrogate pair, which would change a message silently. */
    private static byte[] utf8(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        if (hasQuestionMark(bytes) && !new String(bytes, UTF_8).equals(text)) {
            throw new Mistake("it holds text that is not valid Unicode");
        }
        return bytes;
    }

    private static boolean hasQuestionMark(byte[] bytes) {
        for (byte b : bytes) {
            if (b == '?') {
                return true;
            }
        }
        return false;
    }

    private Reply type(Type type) {
        return int8(type.ordinal());
    }

    private Reply bytes(byte[] bytes) {
        int32(bytes.length).room(bytes.length).put(bytes);
        return this;
    }

    private ByteBuffer room(int bytes) {
        if (buffer.remaining() < bytes) {
            int needed = Math.addExact(buffer.position(), bytes);
            ByteBuffer larger = ByteBuffer.allocate(Math.max(needed, 2 * buffer.capacity()));
            buffer = larger.put(buffer.array(), 0, buffer.position());
        }
        return buffer;
    }
}
