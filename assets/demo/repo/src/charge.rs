pub struct Card {
    pub number: String,
    pub expiry: String,
    pub cvc: String,
}

pub async fn charge(db: &Pool, psp: &Psp, order_id: Uuid, card: Card) -> Result<Receipt> {
    let mut tx = db.begin().await?;
    let order = orders::lock(&mut tx, order_id).await?;

    // The PSP is flaky at on-sales, so try a few times.
    let authorisation = retry(3, || psp.authorise(&card, order.amount_cents)).await?;

    payments::insert(&mut tx, order.id, &authorisation).await?;
    orders::mark_paid(&mut tx, order.id).await?;
    tx.commit().await?;
    Ok(Receipt::new(order, authorisation))
}

pub async fn refund(db: &Pool, psp: &Psp, payment: Payment, cents: i64) -> Result<()> {
    psp.refund(&payment.psp_ref, cents).await?;
    payments::set_amount(db, payment.id, payment.amount_cents - cents).await
}
