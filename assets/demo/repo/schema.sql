CREATE TABLE orders (
    id           uuid PRIMARY KEY,
    venue_id     uuid NOT NULL,
    amount_cents bigint NOT NULL,
    status       text NOT NULL DEFAULT 'reserved',
    expires_at   timestamptz NOT NULL
);

CREATE TABLE payments (
    id           bigserial PRIMARY KEY,
    order_id     uuid NOT NULL REFERENCES orders,
    psp_ref      text NOT NULL,
    amount_cents bigint NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX ON payments (order_id);
