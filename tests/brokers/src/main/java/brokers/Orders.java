package brokers;

import com.ctc.wstx.stax.WstxInputFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamReader;

/** The work that the benchmark's Java loops do on orders, with the libraries that a Java programmer would pick for speed. */
final class Orders {
    record Order(long id, String customer, List<Line> lines) {}

    record Line(String sku, int quantity, BigDecimal price) {}

    private static final ObjectMapper JSON = new ObjectMapper();
    static final ObjectReader ORDER = JSON.readerFor(Order.class);
    static final XMLInputFactory XML = fastXml();

    private Orders() {}

    private static XMLInputFactory fastXml() {
        WstxInputFactory factory = new WstxInputFactory();
        factory.configureForSpeed();
        factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
        return factory;
    }

    /** Totals each order, and inserts the batch. The database commits before the broker does, so a crash repeats rows. */
    static final class IntoTable implements Peer.Batch {
        private final Connection database;
        private final PreparedStatement insert;

        IntoTable(String url, String table) throws SQLException {
            database = DriverManager.getConnection(url + "&reWriteBatchedInserts=true");
            database.setAutoCommit(false);
            insert = database.prepareStatement("INSERT INTO " + table + " (id, customer, total) VALUES (?, ?, ?)");
        }

        @Override
        public boolean relay(Session session, MessageConsumer consumer, MessageProducer producer, int size) throws Exception {
            int count = 0;
            for (Message message; count < size && (message = Peer.next(consumer, count)) != null; count++) {
                Order order = ORDER.readValue(message.getBody(String.class));
                BigDecimal total = BigDecimal.ZERO;
                for (Line line : order.lines()) {
                    total = total.add(line.price().multiply(BigDecimal.valueOf(line.quantity())));
                }
                insert.setLong(1, order.id());
                insert.setString(2, order.customer());
                insert.setBigDecimal(3, total);
                insert.addBatch();
            }
            if (count > 0) {
                insert.executeBatch();
                database.commit();
            }
            return count > 0;
        }

        @Override
        public void close() throws SQLException {
            database.close();
        }
    }

    /** Sends each order in XML on as JSON. */
    static boolean convert(Session session, MessageConsumer consumer, MessageProducer producer, int size) throws Exception {
        int count = 0;
        for (Message message; count < size && (message = Peer.next(consumer, count)) != null; count++) {
            producer.send(session.createTextMessage(toJson(message.getBody(String.class))));
        }
        return count > 0;
    }

    /** Streams from the one format into the other, and builds no tree. */
    private static String toJson(String order) throws Exception {
        StringWriter text = new StringWriter(order.length());
        XMLStreamReader xml = XML.createXMLStreamReader(new StringReader(order));
        try (JsonGenerator json = JSON.getFactory().createGenerator(text)) {
            xml.nextTag();
            String id = xml.getAttributeValue(null, "id");
            xml.nextTag();
            json.writeStartObject();
            json.writeStringField("customer", xml.getElementText());
            json.writeStringField("id", id);
            json.writeArrayFieldStart("items");
            while (xml.nextTag() == XMLStreamReader.START_ELEMENT) {
                writeItem(readItem(xml), json);
            }
            json.writeEndArray();
            json.writeEndObject();
        }
        xml.close();
        return text.toString();
    }

    private static void writeItem(Line item, JsonGenerator json) throws Exception {
        json.writeStartObject();
        json.writeNumberField("quantity", item.quantity());
        json.writeStringField("sku", item.sku());
        json.writeEndObject();
    }

    static Line readItem(XMLStreamReader xml) throws Exception {
        String sku = null;
        int quantity = 0;
        while (xml.nextTag() == XMLStreamReader.START_ELEMENT) {
            switch (xml.getLocalName()) {
                case "sku" -> sku = xml.getElementText();
                case "quantity" -> quantity = Integer.parseInt(xml.getElementText());
                default -> xml.getElementText();
            }
        }
        return new Line(sku, quantity, null);
    }
}
