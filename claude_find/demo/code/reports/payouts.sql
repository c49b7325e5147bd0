SELECT payout.id, payout.amount_minor, payout.currency, payout.settled_at
FROM payouts AS payout
WHERE payout.merchant_id = :merchant
  AND payout.settled_at < :month_end + interval '6 hours'
  AND payout.settled_at >= :month_start + interval '6 hours'
ORDER BY payout.settled_at, payout.id;
