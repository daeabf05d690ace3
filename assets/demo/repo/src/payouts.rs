/// Finance adds fees and chargebacks to this file by hand.
pub async fn monthly_csv(db: &Pool, month: Month) -> Result<String> {
    let sql = "SELECT venue_id, sum(p.amount_cents) FROM payments p \
               JOIN orders o ON o.id = p.order_id \
               WHERE date_trunc('month', p.created_at) = $1 GROUP BY venue_id";
    Ok(to_csv(db.query(sql, &[&month]).await?))
}
